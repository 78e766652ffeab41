"""The entry point. A command's module is imported only when that command runs."""

import importlib
import os
import sys

import click

from longpole._base.errors import LongpoleError

# The summaries stand here so that --help imports no command.
COMMANDS = {
    "check": "Measure a file system and predict the slowest of N.",
    "probe": "Time reads and writes, and save every sample.",
    "fit": "Fit and rank models of response times.",
    "predict": "Predict the slowest of N requests from samples.",
    "blame": "Name the target or host that is slower than the rest.",
    "advise": "Rank stripe counts and sizes for a job.",
    "score": "Judge new samples against a saved model.",
    "import": "Read other benchmarks' output into the store.",
    "runs": "List, show, annotate and export stored runs.",
    "compare": "Test what changed between before and after.",
    "watch": "Find when performance changed, and what changed with it.",
    "kernel": "List application kernels, or run one.",
    "init": "Write a configuration for scheduled kernels.",
    "tick": "Submit what is due, collect what has ended, and judge it.",
    "report": "Write the dashboard as a static site.",
    "serve": "Serve the dashboard on this machine.",
    "trace": "Record a program's I/O and its dependencies.",
    "show": "Summarise a trace.",
    "replay": "Repeat a trace's I/O on other storage.",
    "forecast": "Forecast a trace's running time from samples of storage.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"longpole._cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  longpole check /scratch/$USER --slowest-of 1024",
)
@click.version_option(package_name="longpole", message="longpole %(version)s")
@click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
def longpole() -> None:
    """A parallel job waits for its slowest I/O. longpole says how slow that will be."""


def main() -> None:
    # Nothing here multiplies matrices, and OpenBLAS would start a thread per core of a login node.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        longpole(prog_name="longpole")
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        click.echo(f"error: {_describe(error)}", err=True)
        sys.exit(error.exit_code if isinstance(error, LongpoleError) else 1)


def _describe(error: Exception) -> str:
    if isinstance(error, LongpoleError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}. This is a fault in longpole; --debug shows where."

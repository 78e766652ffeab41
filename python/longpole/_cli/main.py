"""The commands, and how errors end them. A command's module is imported only when that command runs."""

import atexit
import gc
import importlib
import os
import sys
from itertools import takewhile
from typing import TYPE_CHECKING

import click

from longpole._base.errors import LongpoleError
from longpole._cli.interrupts import exit_interrupted, was_interrupted

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# The summaries stand here so that --help imports no command.
TOPICS = {
    "How does this file system behave?": {
        "check": "Measure a file system and predict the slowest of N.",
        "probe": "Time reads and writes, and save every sample.",
        "fit": "Fit and rank models of response times.",
        "score": "Judge new samples against a saved model.",
    },
    "How long will the slowest of N take, and who is it?": {
        "predict": "Predict the slowest of N requests from samples.",
        "advise": "Rank stripe counts and sizes for a job.",
        "blame": "Name the target or host that is slower than the rest.",
    },
    "Did something get slower?": {
        "compare": "Test what changed between before and after.",
        "watch": "Find when performance changed, and what changed with it.",
        "import": "Read other benchmarks' output into the store.",
        "runs": "List, show, annotate and export stored runs.",
        "kernel": "List application kernels, or run one.",
        "init": "Write a configuration for scheduled kernels.",
        "tick": "Submit what is due, collect what has ended, and judge it.",
        "serve": "Serve the dashboard on this machine.",
        "report": "Write the dashboard as a static site.",
    },
    "How would my application run on other storage?": {
        "trace": "Record a program's I/O and its dependencies.",
        "show": "Summarise a trace.",
        "replay": "Repeat a trace's I/O on other storage.",
        "forecast": "Forecast a trace's running time from samples of storage.",
    },
    "Why is my job slow?": {
        "diagnose": "Say what to change in a job's I/O, and what that saves.",
    },
    "Setting up": {
        "completion": "Print the script for Tab completion in bash, zsh or fish.",
    },
}
COMMANDS = {name: summary for commands in TOPICS.values() for name, summary in commands.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"longpole._cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            guess = "".join(f' Did you mean "{name}"?' for name in get_close_matches(args[0], COMMANDS, 1))
            ctx.fail(f'there is no command "{args[0]}".{guess}')
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = [
            CompletionItem(name, help=COMMANDS[name]) for name in COMMANDS if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for topic, commands in TOPICS.items():
            formatter.write(f"\n{topic}\n")
            with formatter.indentation():
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  longpole check /scratch/$USER --slowest-of 1024",
)
@click.version_option(package_name="longpole", message="longpole %(version)s")
@click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
def longpole() -> None:
    """A parallel job waits for its slowest I/O. How slow will that be?"""


def main() -> None:
    # Nothing here multiplies matrices, and OpenBLAS would start a thread per core of a login node.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting the modules' objects at the exit would be a fifth of a short command's time.
    atexit.register(gc.freeze)
    if "_LONGPOLE_COMPLETE" in os.environ:
        importlib.import_module("longpole._cli.completing")  # which registers its shell with click
    try:
        sys.exit(longpole(prog_name="longpole", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        click.echo(f"error: {_misuse(error)}", err=True)
        sys.exit(error.exit_code)
    except Exception as error:
        if "--debug" in takewhile(lambda word: word != "--", sys.argv):
            raise
        if isinstance(error, click.Abort):
            exit_interrupted(str(error.__cause__ or ""))
        if not isinstance(error, LongpoleError) and was_interrupted():
            exit_interrupted()
        click.echo(f"error: {_describe(error)}", err=True)
        sys.exit(error.exit_code if isinstance(error, LongpoleError) else 1)


def _misuse(error: click.UsageError) -> str:
    """click's complaint, in the form of every other error."""
    message = error.format_message()
    usage = f"\n{error.ctx.get_usage()}\nFor more: {error.ctx.command_path} --help" if error.ctx else ""
    return message[:1].lower() + message[1:] + usage


def _describe(error: Exception) -> str:
    if isinstance(error, LongpoleError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}. This is a fault in longpole; --debug shows where."

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from longpole._cli.completing import completer
from longpole._cli.flags import argument, flags
from longpole._cli.output import Output, with_output
from longpole._features.trace.options import TraceOptions

EXAMPLES = """\b
Examples:
  longpole trace --out job.trace -- mpirun -n 64 ./simulate input.dat
  longpole trace --out job.trace --only /scratch --anonymise -- srun ./simulate
  longpole trace --out flow.trace --throttle --prepare "rm -rf results" -- ./workflow.sh"""


@click.command("trace", epilog=EXAMPLES, context_settings={"allow_interspersed_args": False})
@argument("argv", "-- COMMAND...", required=False)
@flags(TraceOptions)
@click.option(
    "--finish",
    metavar="DIR",
    shell_complete=completer("DIR"),
    help="Run nothing, and save the spool that a failed trace left.",
)
@with_output
def command(argv: tuple[str, ...], finish: str | None, output: Output, **options: Any) -> None:
    """Run COMMAND, and record its I/O and who waited for whom. It needs no rebuild.

    COMMAND may be a program, a script, or mpirun or srun with their arguments. The output and the exit code
    are its own, and the summary goes to stderr. With --json, its output goes there instead.
    """
    from longpole._features.show.text import summary
    from longpole._features.trace.run import finish_trace, trace

    if finish:
        options.pop("spool", None)
        if argv or options.keys() - {"out", "anonymise", "force"}:
            raise click.UsageError("--finish runs nothing, and takes only --out, --anonymise and --force.")
        result = finish_trace(finish, **options)
    elif argv:
        stdout = sys.stderr if output.as_json else None
        result = trace(argv, environment=_given_environment(), stdout=stdout, progress=_say, **options)
    else:
        raise click.UsageError("missing the command to trace, after --.")
    # The program's output may be data on its way to a file or a pipe.
    with redirect_stdout(sys.stdout if output.as_json else sys.stderr):
        output.answer(result, summary)
    sys.exit(0 if finish else result.exit_code)


def _say(sentence: str) -> None:
    """Lines, as a bar would tangle with the program's output."""
    click.echo(f"longpole: {sentence}", err=True)


def _given_environment() -> dict[str, str]:
    """Without what Python and longpole have added for themselves, such as a limit on OpenBLAS's threads."""
    settings = map(os.fsdecode, Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in (setting.partition("=") for setting in settings) if name}

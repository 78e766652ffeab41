import sys
from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options
from longpole._cli.progress import launcher_option
from longpole._features.replay import MODES, replay
from longpole._worker import OneOfMany

EXAMPLES = """\b
Examples:
  longpole replay run.trace --dir /scratch/$USER --repeat 3
  longpole replay run.trace --dir /scratch/$USER --launcher "mpirun -np 64"
  longpole replay run.trace --dir /scratch/$USER --dry-run"""


@click.command("replay", epilog=EXAMPLES)
@click.argument("trace", metavar="TRACE")
@click.option("--dir", "directory", metavar="DIR", required=True, help="A directory on the storage to try.")
@click.option(
    "--mode",
    type=click.Choice(MODES),
    default="causal",
    show_default=True,
    help="Keep computation and dependencies; or as a baseline keep the time between calls, run as fast as "
    "possible, or keep each call's starting time.",
)
@click.option(
    "--compute",
    type=click.Choice(["spin", "sleep"]),
    help="How computation passes.  [default: spin if each thread has a core]",
)
@click.option("--compute-scale", default=1.0, metavar="X", help="Multiply the length of computation by this.")
@click.option("--repeat", default=1, metavar="N", help="Run this many times, and report the median.")
@launcher_option
@click.option(
    "--timeout", default="5m", metavar="TIME", show_default=True, help="Give up on a call after this."
)
@click.option("--dry-run", is_flag=True, help="Say what it would do and need, and write nothing.")
@analysis.report_option
@output_options
def command(
    trace: str, directory: str, report: str | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Repeat the I/O, computation and dependencies of TRACE in DIR, to see how long the program would take.

    The replay works on dummy files in a private directory under DIR, and removes it afterwards.
    TRACE may also be a Darshan DXT log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._features.replay.text import summary

    analysis.check_report(report, [trace], force)
    try:
        with click.progressbar(
            length=100, label="Replaying", file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as bar:
            result = replay(
                trace, directory, progress=lambda share: bar.update(round(100 * share) - bar.pos), **options
            )
            bar.update(100 - bar.pos)
    except OneOfMany as error:
        if error.rank == 0:
            raise
        return  # After a failure here, the launcher would kill rank 0 before it has said why.
    analysis.answer(result, summary(result), report, as_json, force)

from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._cli.progress import progress_bar
from longpole._features.replay.options import ReplayOptions

EXAMPLES = """\b
Examples:
  longpole replay run.trace --dir /scratch/$USER --repeat 3
  longpole replay run.trace --dir /scratch/$USER --launcher "mpirun -np 64"
  longpole replay run.trace --dir /scratch/$USER --dry-run"""


@click.command("replay", epilog=EXAMPLES)
@argument("trace", "TRACE")
@flags(ReplayOptions)
@with_report
def command(trace: str, output: ReportOutput, **options: Any) -> None:
    """Repeat the I/O, computation and dependencies of TRACE in DIR, to see how long the program would take.

    The replay works on dummy files in a private directory under DIR, and removes it afterwards.
    TRACE may also be a Darshan DXT log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._features.replay.run import replay
    from longpole._features.replay.text import summary

    output.check([trace])
    with progress_bar("Replaying") as show:
        result = replay(trace, progress=show, **options)
    output.answer(result, summary)

from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.diagnose.options import DiagnoseOptions

EXAMPLES = """\b
Examples:
  longpole diagnose job.darshan
  longpole diagnose run.trace --report why.html
  longpole diagnose run.trace --storage scratch.csv
  longpole diagnose run.trace --dir /scratch/$USER"""


@click.command("diagnose", epilog=EXAMPLES)
@argument("trace", "TRACE_OR_LOG")
@argument("further", "", nargs=-1, required=False)
@flags(DiagnoseOptions)
@with_report
def command(
    trace: str, further: tuple[str, ...], output: ReportOutput, storage: tuple[str, ...] = (), **options: Any
) -> None:
    """Say why the job in TRACE_OR_LOG is slow, what to change, and how many seconds that saves.

    It takes a trace, any Darshan log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._features.diagnose.run import diagnose
    from longpole._features.diagnose.text import summary

    if further and not storage:
        raise click.UsageError("diagnose takes one trace or log at a time.")
    output.check([trace, *storage, *further])
    output.answer(diagnose(trace, storage=(*storage, *further), **options), summary)

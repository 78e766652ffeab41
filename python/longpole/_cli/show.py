import sys
from typing import Any

import click

from longpole._base.outputs import TIMELINE, TRACE_SAMPLES
from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.show.options import ShowOptions

EXAMPLES = """\b
Examples:
  longpole show run.trace
  longpole show run.trace --text | less
  longpole show run.trace --samples times.csv && longpole fit times.csv"""


@click.command("show", epilog=EXAMPLES)
@argument("trace", "TRACE")
@click.option("--text", is_flag=True, help="List every call instead, with COMPUTE, SIGNAL and WAIT.")
@flags(ShowOptions, without=["force"])
@with_report
def command(trace: str, text: bool, output: ReportOutput, **options: Any) -> None:
    """Summarise TRACE by rank and by file, split its time, and name its critical path.

    TRACE may also be any Darshan log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._features.show.run import show
    from longpole._features.show.text import summary

    if text and (output.as_json or output.report):
        raise click.UsageError("--text replaces the summary, so it goes with neither --json nor --report.")
    output.check([trace], {TIMELINE: options.get("timeline"), TRACE_SAMPLES: options.get("samples")})
    result = show(trace, text=sys.stdout.buffer if text else None, force=output.force, **options)
    output.answer(result, (lambda _: "") if text else summary)

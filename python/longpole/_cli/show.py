import sys

import click

from longpole._cli import analysis
from longpole._cli.output import output_options, print_warnings

EXAMPLES = """\b
Examples:
  longpole show run.trace
  longpole show run.trace --text | less
  longpole show run.trace --samples times.csv && longpole fit times.csv"""


@click.command("show", epilog=EXAMPLES)
@click.argument("trace", metavar="TRACE")
@click.option("--text", is_flag=True, help="List every call instead, with COMPUTE, SIGNAL and WAIT.")
@click.option("--timeline", metavar="FILE.json", help="Also write a timeline that Perfetto opens.")
@click.option("--samples", metavar="FILE.csv", help="Also write the response times, for fit and blame.")
@analysis.report_option
@output_options
def command(
    trace: str,
    text: bool,
    timeline: str | None,
    samples: str | None,
    report: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Summarise TRACE by rank and by file, split its time, and name its critical path.

    TRACE may also be a Darshan DXT log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._base.outputs import REPORT, TIMELINE, TRACE_SAMPLES, check_outputs
    from longpole._features.show import show
    from longpole._features.show.text import summary

    if text and (as_json or report):
        raise click.UsageError("--text replaces the summary, so it goes with neither --json nor --report.")
    check_outputs({TIMELINE: timeline, TRACE_SAMPLES: samples, REPORT: report}, [trace], force)
    result = show(
        trace, text=sys.stdout.buffer if text else None, timeline=timeline, samples=samples, force=force
    )
    if text:
        print_warnings(result.warnings)
    else:
        analysis.answer(result, summary(result), report, as_json, force)

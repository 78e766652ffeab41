from pathlib import Path
from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options

EXAMPLES = """\b
Examples:
  longpole probe /scratch/me --for run.trace --out scratch.csv
  longpole forecast run.trace --storage scratch.csv --deadline 2h
  longpole forecast run.trace --storage scratch.csv flash.csv
  longpole forecast run.trace --storage scratch.csv --ranks 1024 --no-tail"""


@click.command("forecast", epilog=EXAMPLES)
@click.argument("trace", metavar="TRACE")
@click.argument("further", nargs=-1, metavar="")
@click.option(
    "--storage",
    multiple=True,
    required=True,
    metavar="FILE...",
    help="Samples: a file for each system to compare. Join one system's files by commas.",
)
@click.option("--deadline", metavar="TIME", help="Also give the chance of running longer than this.")
@click.option("--no-tail", is_flag=True, help="What if no request took longer than its 90th percentile?")
@click.option(
    "--mend",
    multiple=True,
    metavar="NAME",
    help="What if this target or host were like its peers? 'blamed' is those that blame names. Repeatable.",
)
@click.option("--compute-scale", default=1.0, metavar="X", help="What if computation took X times as long?")
@click.option("--congestion", default=1.0, metavar="K", help="What if every request took K times as long?")
@click.option("--ranks", type=int, metavar="N", help="What if there were N ranks, each with the same work?")
@click.option("--runs", type=int, metavar="N", help="Runs to simulate.  [default: 40 to 2,000, by size]")
@click.option("--column", metavar="C", help="The column of response times, by name or by number from 1.")
@click.option("--unit", metavar="U", help="Their unit, if the file does not say: ns, us, ms, s.")
@click.option("--seed", default=0, show_default=True, metavar="N", help="Seed of the simulation.")
@analysis.report_option
@output_options
def command(
    trace: str,
    further: tuple[str, ...],
    storage: tuple[str, ...],
    report: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Forecast the running time of TRACE on storage that has only been measured.

    The trace says who waits for whom, and the samples how long each request may take, tail and contention
    included. TRACE may also be a Darshan DXT log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._features.forecast.run import forecast
    from longpole._features.forecast.text import summary

    systems = {name: [name] if Path(name).exists() else name.split(",") for name in (*storage, *further)}
    analysis.check_report(report, [trace, *(path for paths in systems.values() for path in paths)], force)
    result = forecast(trace, systems, **options)
    analysis.answer(result, summary(result), report, as_json, force)

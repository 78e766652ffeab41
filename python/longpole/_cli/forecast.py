from pathlib import Path
from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.forecast.options import ForecastOptions

EXAMPLES = """\b
Examples:
  longpole probe /scratch/me --for run.trace --out scratch.csv
  longpole forecast run.trace --storage scratch.csv --deadline 2h
  longpole forecast run.trace --storage scratch.csv flash.csv
  longpole forecast run.trace --storage scratch.csv --ranks 1024 --no-tail"""


@click.command("forecast", epilog=EXAMPLES)
@argument("trace", "TRACE")
@argument("further", "", nargs=-1, required=False)
@flags(ForecastOptions)
@with_report
def command(
    trace: str, further: tuple[str, ...], storage: tuple[str, ...], output: ReportOutput, **options: Any
) -> None:
    """Forecast the running time of TRACE on storage that has only been measured.

    The trace says who waits for whom, and the samples how long each request may take, tail and contention
    included. TRACE may also be a Darshan DXT log, DFTracer's files, or the output of strace -f -ttt -T.
    """
    from longpole._features.forecast.run import forecast
    from longpole._features.forecast.text import summary

    systems = {name: [name] if Path(name).exists() else name.split(",") for name in (*storage, *further)}
    output.check([trace, *(path for paths in systems.values() for path in paths)])
    output.answer(forecast(trace, systems, **options), summary)

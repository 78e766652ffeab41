from dataclasses import replace
from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._cli.stored_samples import Stored
from longpole._features.predict.options import PredictOptions

EXAMPLES = """\b
Examples:
  longpole predict samples.csv --slowest-of 512
  longpole predict samples.csv --slowest-of 4096 --nodes 64
  longpole predict samples.csv --slowest-of 64 --across target --deadline 250ms"""


@click.command("predict", epilog=EXAMPLES)
@argument("files", "[FILE]...")
@flags(PredictOptions)
@flags(Stored, into="stored", without=["nodes"])
@with_report
def command(files: tuple[str, ...], stored: Stored, output: ReportOutput, **options: Any) -> None:
    """Predict the slowest of N requests like those in FILE.

    FILE is as for longpole fit. Its levels of concurrency show how requests slow each other; without
    any, they are taken not to. A TIME without a unit is in the unit of the samples.
    """
    from longpole._features.predict.run import predict
    from longpole._features.predict.text import summary

    output.check(files)
    if not files:
        stored = replace(stored, nodes=options.pop("nodes", None))
    output.answer(predict(stored.or_files(files), **options), summary)

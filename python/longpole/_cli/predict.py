from dataclasses import replace
from functools import partial
from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options
from longpole._cli.store_options import samples_of, selection_options, store_option
from longpole._models.families import NAMES

EXAMPLES = """\b
Examples:
  longpole predict samples.csv --slowest-of 512
  longpole predict samples.csv --slowest-of 4096 --nodes 64
  longpole predict samples.csv --slowest-of 64 --across target --deadline 250ms"""


@click.command("predict", epilog=EXAMPLES)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--slowest-of", type=int, required=True, metavar="N", help="How many requests run in parallel.")
@click.option("--independent", is_flag=True, help="Take it that the requests do not slow each other.")
@click.option("--kth", type=int, metavar="K", help="Wait only for the K-th fastest of them.")
@click.option("--across", metavar="C", help="Spread them evenly over this column's unequal targets.")
@click.option("--overhead", default="0", metavar="TIME", help="A constant time to merge their results.")
@click.option(
    "--deadline", metavar="TIME", help="Give the chance of missing it, and the largest N that meets it."
)
@click.option(
    "--risk",
    default=0.01,
    show_default=True,
    metavar="P",
    help="The chance of a miss that the largest N may run.",
)
@click.option(
    "--quantile",
    "quantiles",
    type=float,
    multiple=True,
    metavar="P",
    help="One more, such as 0.999. Repeatable.",
)
@click.option(
    "--model", type=click.Choice(list(NAMES)), help="Use this model alone, not the data and a tail."
)
@analysis.input_options
@analysis.model_options
@store_option
@partial(
    selection_options, nodes_help="The N come from so many hosts. Without FILE, choose the runs on so many."
)
@analysis.report_option
@output_options
def command(files: tuple[str, ...], report: str | None, force: bool, as_json: bool, **options: Any) -> None:
    """Predict the slowest of N requests like those in FILE.

    FILE is as for longpole fit. Its levels of concurrency show how requests slow each other; without
    any, they are taken not to. A TIME without a unit is in the unit of the samples.
    """
    from longpole._features.predict.run import predict
    from longpole._features.predict.text import summary

    analysis.check_report(report, files, force)
    selection = options.pop("selection")
    if files:
        options["nodes"], selection = selection.nodes, replace(selection, nodes=None)
    data = samples_of(files, options.pop("store"), selection)
    result = predict(data, **options)
    analysis.answer(result, summary(result), report, as_json, force)

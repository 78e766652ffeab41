from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options

EXAMPLE = """\b
Example:
  longpole fit quiet.csv --save quiet.json
  longpole score quiet.json today.csv"""


@click.command("score", epilog=EXAMPLE)
@click.argument("model", metavar="MODEL.json")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--level", default=0.001, show_default=True, metavar="P", help="A sample rarer than this is unlikely."
)
@analysis.input_options
@analysis.report_option
@output_options
def command(
    model: str, files: tuple[str, ...], report: str | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Say which samples in FILE are ordinary under a saved model, and which are unlikely."""
    from longpole._features.score.run import score
    from longpole._features.score.text import summary

    analysis.check_report(report, (model, *files), force)
    result = score(model, files, **options)
    analysis.answer(result, summary(result), report, as_json, force)

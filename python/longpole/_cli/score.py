from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.score.options import ScoreOptions

EXAMPLES = """\b
Example:
  longpole fit quiet.csv --save quiet.json
  longpole score quiet.json today.csv"""


@click.command("score", epilog=EXAMPLES)
@argument("model", "MODEL.json")
@argument("files", "FILE...")
@flags(ScoreOptions)
@with_report
def command(model: str, files: tuple[str, ...], output: ReportOutput, **options: Any) -> None:
    """Say which samples in FILE are ordinary under a saved model, and which are unlikely."""
    from longpole._features.score.run import score
    from longpole._features.score.text import summary

    output.check([model, *files])
    output.answer(score(model, files, **options), summary)

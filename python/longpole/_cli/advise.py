from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.advise.options import AdviseOptions

EXAMPLES = """\b
Examples:
  longpole probe /scratch/me --size 128KiB..64MiB --osts any:8 --rounds 400 --out sweep.csv
  longpole advise sweep.csv --bytes 2GiB --ranks 64 --nodes 2
  longpole advise sweep.csv --bytes 2GiB --layout 4x1MiB --layout 16x4MiB --rank-by p99"""


@click.command("advise", epilog=EXAMPLES)
@argument("files", "FILE...")
@flags(AdviseOptions)
@with_report
def command(files: tuple[str, ...], output: ReportOutput, **options: Any) -> None:
    """Rank stripe counts and sizes for a job, from a size sweep on single targets in FILE."""
    from longpole._features.advise.run import advise
    from longpole._features.advise.text import summary

    output.check(files)
    output.answer(advise(files, **options), summary)

from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options

EXAMPLES = """\b
Examples:
  longpole probe /scratch/me --size 128KiB..64MiB --osts any:8 --rounds 400 --out sweep.csv
  longpole advise sweep.csv --bytes 2GiB --ranks 64 --nodes 2
  longpole advise sweep.csv --bytes 2GiB --layout 4x1MiB --layout 16x4MiB --rank-by p99"""


@click.command("advise", epilog=EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--bytes", required=True, metavar="SIZE", help="What the job moves in all, like 2GiB.")
@click.option("--ranks", default=1, show_default=True, metavar="N", help="The job's processes.")
@click.option("--nodes", type=int, metavar="N", help="The nodes that they run on.  [default: one each]")
@click.option("--shared-file/--file-per-rank", default=True, show_default=True, help="One file, or one each.")
@click.option(
    "--op",
    type=click.Choice(["write", "read"]),
    default="write",
    show_default=True,
    help="What the job does.",
)
@click.option(
    "--rank-by",
    type=click.Choice(["median", "p99"]),
    default="median",
    show_default=True,
    help="What is to be least.",
)
@click.option(
    "--layout", "layouts", multiple=True, metavar="KxS", help="Rank only these, like 4x1MiB. Repeatable."
)
@click.option("--targets", type=int, metavar="N", help="How many there are.  [default: those in FILE]")
@click.option("--client-bandwidth", metavar="SIZE", help="The most that one node moves in a second.")
@click.option("--overhead", metavar="TIME", help="The time to merge a striped request's parts.")
@analysis.input_options
@analysis.seed_option
@analysis.report_option
@output_options
def command(files: tuple[str, ...], report: str | None, force: bool, as_json: bool, **options: Any) -> None:
    """Rank stripe counts and sizes for a job, from a size sweep on single targets in FILE."""
    from longpole._features.advise import advise
    from longpole._features.advise.text import summary

    analysis.check_report(report, files, force)
    result = advise(files, **options)
    analysis.answer(result, summary(result), report, as_json, force)

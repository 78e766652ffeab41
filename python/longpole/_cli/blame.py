import sys
from typing import Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options
from longpole._cli.store_options import samples_of, selection_options, store_option

EXAMPLES = """\b
Examples:
  longpole blame samples.csv --report blame.html
  longpole blame job.darshan --by target"""


@click.command("blame", epilog=EXAMPLES)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--by", metavar="C", help="Judge only target, host, or another column.  [default: both]")
@click.option(
    "--slowest-of", type=int, metavar="N", help="The job whose gain to give.  [default: one for each]"
)
@click.option(
    "--alpha",
    default=0.01,
    show_default=True,
    metavar="P",
    help="The risk of accusing anyone when all are alike.",
)
@click.option(
    "--min-slowdown",
    default=1.25,
    show_default=True,
    metavar="X",
    help="How many times slower a suspect must be.",
)
@click.option(
    "--fail-on-suspect", is_flag=True, help="Exit with 3 if there is a suspect, and 4 if it cannot tell."
)
@analysis.pool_option
@analysis.input_options
@analysis.seed_option
@store_option
@selection_options
@analysis.report_option
@output_options
def command(
    files: tuple[str, ...],
    fail_on_suspect: bool,
    report: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Name the targets and hosts in FILE that are slower than their peers, in the median or in the tail.

    FILE holds longpole's samples, a Darshan log, or any table with a column of targets or hosts.
    """
    from longpole._features.blame import blame
    from longpole._features.blame.text import summary

    analysis.check_report(report, files, force)
    data = samples_of(files, options.pop("store"), options.pop("selection"))
    result = blame(data, **options)
    analysis.answer(result, summary(result), report, as_json, force)
    if fail_on_suspect:
        sys.exit(result.gate.exit_code)

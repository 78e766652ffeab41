import sys
from typing import TYPE_CHECKING, Any

import click

from longpole._cli import analysis
from longpole._cli.output import output_options, print_warnings
from longpole._cli.read_options import read_options
from longpole._cli.store_options import selection_options, store_option

if TYPE_CHECKING:
    from longpole._store import Selection

EXAMPLES = """\b
Examples:
  longpole compare before/ after/ --report patch.html
  longpole compare --split-at 2026-03-01 --kernel ior --since 2026-02-01
  longpole compare --after-runs 'linux=6.1*' --format markdown
  longpole compare main.csv branch.csv --min-change 2 --fail-on-regression"""


@click.command("compare", epilog=EXAMPLES)
@click.argument("before", required=False)
@click.argument("after", required=False)
@click.option("--split-at", metavar="TIME", help="Compare the runs before this time with those from it on.")
@click.option("--before-runs", metavar="WHICH", help="A period FROM..UNTIL, or an environment NAME=VALUE.")
@click.option("--after-runs", metavar="WHICH", help="Likewise. If one is left out, it is all other runs.")
@click.option(
    "--metric", "metrics", metavar="NAME", multiple=True, help="Only this metric, or pattern. Repeatable."
)
@click.option(
    "--alpha",
    default=0.05,
    show_default=True,
    metavar="P",
    help="The risk of any verdict when nothing changed.",
)
@click.option("--min-change", default=0.0, metavar="PERCENT", help="A smaller change gets no verdict.")
@click.option(
    "--percent-of",
    type=click.Choice(["before", "average"]),
    default="before",
    show_default=True,
    help="Show changes relative to the mean before, or to the average of both means.",
)
@click.option(
    "--format", "style", type=click.Choice(["text", "markdown", "csv"]), help="How to print the tables."
)
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with 3 if anything is worse, and 4 if it cannot tell."
)
@analysis.report_option
@store_option
@selection_options
@read_options
@output_options
def command(
    before: str | None,
    after: str | None,
    selection: "Selection",
    style: str | None,
    fail_on_regression: bool,
    report: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Test each metric for a change between BEFORE and AFTER, or between two parts of the store.

    Each is a benchmark's output, a folder of them, a table, a list of numbers, or longpole's samples.
    With --split-at, one file or folder of dated runs can stand in for the store.
    """
    from longpole._base.gates import hang_is_unknown
    from longpole._features.compare import export as compare_export
    from longpole._features.compare import text as compare_text
    from longpole._features.compare.run import compare
    from longpole._features.report import write_report

    if as_json and style:
        raise click.UsageError("give either --json or --format.")
    analysis.check_report(report, [side for side in (before, after) if side], force)
    with hang_is_unknown(fail_on_regression):
        result = compare(before, after, **options, **vars(selection))
    if export := {"markdown": compare_export.as_markdown, "csv": compare_export.as_csv}.get(style or ""):
        click.echo(export(result), nl=False)
        print_warnings(result.warnings)
        if report:
            click.echo(f"Report: {write_report(result, report, force=force)}", err=True)
    else:
        analysis.answer(result, compare_text.summary(result), report, as_json, force)
    if fail_on_regression:
        sys.exit(result.gate.exit_code)

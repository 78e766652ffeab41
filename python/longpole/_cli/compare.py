import sys
from typing import Any

import click

from longpole._cli.flags import argument, flags
from longpole._cli.output import ReportOutput, with_report
from longpole._features.compare.options import CompareOptions

EXAMPLES = """\b
Examples:
  longpole compare before/ after/ --report patch.html
  longpole compare --split-at 2026-03-01 --kernel ior --since 2026-02-01
  longpole compare --after-runs 'linux=6.1*' --format markdown
  longpole compare main.csv branch.csv --min-change 2 --fail-on-regression"""


@click.command("compare", epilog=EXAMPLES)
@argument("before", "[BEFORE]")
@argument("after", "[AFTER]")
@flags(CompareOptions)
@click.option(
    "--format", "style", type=click.Choice(["text", "markdown", "csv"]), help="How to print the tables."
)
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with 3 if anything is worse, and 4 if it cannot tell."
)
@with_report
def command(style: str | None, fail_on_regression: bool, output: ReportOutput, **options: Any) -> None:
    """Test each metric for a change between BEFORE and AFTER, or between two parts of the store.

    Each is a benchmark's output, a folder of them, a table, a list of numbers, or longpole's samples.
    With --split-at, one file or folder of dated runs can stand in for the store.
    """
    from longpole._base.gates import hang_is_unknown
    from longpole._features.compare.export import as_csv, as_markdown
    from longpole._features.compare.run import compare
    from longpole._features.compare.text import summary

    if output.as_json and style:
        raise click.UsageError("give either --json or --format.")
    output.check(filter(None, (options["before"], options["after"])))
    with hang_is_unknown(fail_on_regression):
        result = compare(**options)
    export = {"markdown": as_markdown, "csv": as_csv}.get(style or "")
    output.answer(result, (lambda result: export(result).removesuffix("\n")) if export else summary)
    if fail_on_regression:
        sys.exit(result.gate.exit_code)

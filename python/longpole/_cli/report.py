from typing import Any

import click

from longpole._cli.output import output_options, print_json, print_warnings
from longpole._cli.store_options import store_option

EXAMPLES = """\b
Examples:
  longpole report --out ~/public_html/storage
  longpole report --out site --split-at 2026-03-01"""


@click.command("report", epilog=EXAMPLES)
@click.option("--out", metavar="DIR", required=True, help="The folder. Other files in it are left alone.")
@click.option(
    "--split-at", metavar="TIME", multiple=True, help="Also compare before and after this. Repeatable."
)
@click.option(
    "--max-runs", default=2000, show_default=True, metavar="N", help="How many of the newest runs get a page."
)
@store_option
@output_options
def command(as_json: bool, **options: Any) -> None:
    """Write the dashboard as a static site, which needs no server and no network."""
    from longpole._dashboard.static import report

    result = report(**options)
    if as_json:
        print_json(result)
    else:
        click.echo(f"Wrote {result.pages:,} pages. Open {result.index}")
    print_warnings(result.warnings)

from typing import Any

import click

from longpole._cli.flags import flags
from longpole._cli.output import Output, with_output
from longpole._dashboard.options import SiteOptions

EXAMPLES = """\b
Examples:
  longpole report --out ~/public_html/storage
  longpole report --out site --split-at 2026-03-01"""


@click.command("report", epilog=EXAMPLES)
@flags(SiteOptions)
@with_output
def command(output: Output, **options: Any) -> None:
    """Write the dashboard as a static site, which needs no server and no network."""
    from longpole._dashboard.static import report

    output.answer(report(**options), lambda site: f"Wrote {site.pages:,} pages. Open {site.index}")

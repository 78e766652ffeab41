import sys
from typing import Any

import click

from longpole._cli.analysis import seed_option
from longpole._cli.output import output_options, print_json, print_warnings, wrap
from longpole._cli.progress import launcher_option, probe_progress
from longpole._cli.store_options import record_options

EXAMPLES = """\b
Examples:
  longpole check /scratch/$USER
  longpole check /scratch/$USER --duration 5m --slowest-of 4096 --report scratch.html"""


@click.command("check", epilog=EXAMPLES)
@click.argument("directory", metavar="DIR")
@click.option("--duration", default="30s", show_default=True, metavar="TIME", help="How long to measure.")
@click.option(
    "--slowest-of", default=512, show_default=True, metavar="N", help="Parallel requests to predict."
)
@click.option("--size", default="1MiB", show_default=True, metavar="SIZE", help="Bytes per request.")
@click.option("--concurrency", type=int, metavar="M", help="The most at once.  [default: 16, or all ranks]")
@click.option("--target", "targets", multiple=True, metavar="SUBDIR", help="Compare these. Repeatable.")
@launcher_option
@click.option("--max-bytes", metavar="SIZE", help="Move no more than this.  [default: 1GiB for each second]")
@click.option(
    "--timeout", metavar="TIME", help="Call the mount hung after this long.  [default: 60s or more]"
)
@click.option("--out", metavar="FILE.csv", help="Where the samples go.  [default: a new name]")
@click.option("--report", metavar="FILE.html", help="Where the page goes.  [default: beside them]")
@record_options
@click.option("--force", is_flag=True, help="Replace those two files whatever they hold.")
@click.option("--dry-run", is_flag=True, help="Show the plan and its budgets, and write nothing.")
@seed_option
@output_options
def command(directory: str, as_json: bool, **options: Any) -> None:
    """Measure the file system that holds DIR, and predict the slowest of N requests.

    It times writes and reads past the caches at three levels of concurrency, models their tail, and tests
    its own prediction against the highest level. It works in a directory of its own, and removes that
    afterwards.
    """
    from longpole._check import check, text
    from longpole._cli.probe import describe_plan
    from longpole._cli.terminal import print_blocks

    with probe_progress("Checking") as progress:
        result = check(directory, progress=progress, **options)
    if as_json:
        print_json(result)
    elif options["dry_run"]:
        click.echo(describe_plan(result.probe))
    else:
        click.echo(wrap(f"{result.settings['directory']}: {text.what_was_measured(result)}"))
        *answers, requests = text.summary(result)
        print_blocks(answers, spaced=False)
        click.echo()
        print_blocks([requests])
        click.echo(f"Samples: {click.format_filename(result.samples)}")
        if result.report:
            click.echo(f"Report:  {click.format_filename(result.report)}")
        if result.probe.run:
            click.echo(f"Run:     {result.probe.run}")
    print_warnings(w for w in result.warnings if as_json or w.code not in text.SAID_IN_THE_ANSWER)
    if not result.report:
        sys.exit(1)

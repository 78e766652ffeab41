import sys
from typing import Any

import click

from longpole._cli.analysis import seed_option
from longpole._cli.output import output_options, print_json, print_warnings, wrap
from longpole._cli.progress import launcher_option, probe_progress, read_options
from longpole._cli.store_options import record_options

EXAMPLES = """\b
Examples:
  longpole check /scratch/$USER
  longpole check /scratch/$USER --duration 5m --slowest-of 4096 --report scratch.html
  longpole check /scratch/$USER --launcher "srun -N2 -n2" --slowest-of 2048 --nodes 16
  longpole check /scratch/$USER --read-from /scratch/$USER/inputs"""


@click.command("check", epilog=EXAMPLES)
@click.argument("directory", metavar="DIR")
@click.option("--duration", default="30s", show_default=True, metavar="TIME", help="How long to measure.")
@click.option(
    "--slowest-of", default=512, show_default=True, metavar="N", help="Parallel requests to predict."
)
@click.option("--nodes", type=int, metavar="H", help="From so many hosts.  [default: those that measure]")
@click.option("--size", default="1MiB", show_default=True, metavar="SIZE", help="Bytes per request.")
@click.option("--concurrency", type=int, metavar="M", help="The most to try at once.  [default: N]")
@click.option("--target", "targets", multiple=True, metavar="SUBDIR", help="Compare these. Repeatable.")
@read_options
@launcher_option
@click.option("--max-bytes", metavar="SIZE", help="Move no more than this, and write half.  [default: 16GiB]")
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

    It times writes and reads past the caches, with more and more at once. It measures N itself if the
    budgets allow, and otherwise finds the storage's limit and predicts from that. It works in a directory
    of its own, and removes that afterwards.
    """
    from longpole._cli.probe import describe_plan
    from longpole._cli.terminal import print_blocks
    from longpole._features.check import check, text

    with probe_progress("Checking") as progress:
        result = check(directory, progress=progress, **options)
    if as_json:
        print_json(result)
    elif options["dry_run"]:
        click.echo(describe_plan(result.probe))
    else:
        print_blocks(text.answers(result), spaced=False)
        click.echo()
        print_blocks(list(text.details(result)))
        click.echo()
        click.echo(wrap(f"{result.settings['directory']}: {text.what_was_measured(result)}"))
        click.echo(f"Samples: {click.format_filename(result.samples)}")
        if result.report:
            click.echo(f"Report:  {click.format_filename(result.report)}")
        if result.probe.run:
            click.echo(f"Run:     {result.probe.run}")
    print_warnings(result.warnings)
    if not result.report:
        sys.exit(1)

"""longpole init"""

import shlex
from typing import TYPE_CHECKING, Any

import click

from longpole._cli.monitor_options import config_option
from longpole._cli.output import output_options, print_json, print_warnings, wrap
from longpole._cli.store_options import store_option

if TYPE_CHECKING:
    from longpole._features.monitor.initialising import Init

EXAMPLES = """\b
Examples:
  longpole init
  longpole init --dir /scratch/me --dir /projects/ours --partition batch --account ours"""


@click.command("init", epilog=EXAMPLES)
@click.option(
    "--dir",
    "directories",
    multiple=True,
    metavar="DIR",
    help="A directory to measure. Repeatable.  [default: yours on each parallel file system]",
)
@click.option(
    "--scheduler",
    type=click.Choice(["local", "slurm"]),
    help="What runs the jobs.  [default: slurm if it answers]",
)
@click.option("--partition", metavar="NAME", help="Slurm's partition.  [default: its default one]")
@click.option("--account", metavar="NAME", help="Slurm's account.  [default: yours]")
@click.option("--quick", is_flag=True, help="Schedule the inputs that take seconds.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@config_option
@store_option
@output_options
def command(as_json: bool, **options: Any) -> None:
    """Write a commented configuration from the scheduler, modules, directories and programs found here.

    It submits nothing. Load the modules of the benchmarks that you want first.
    """
    from longpole._features.monitor.initialising import init

    result = init(**options)
    if as_json:
        print_json(result)
    else:
        _print_summary(result, named=bool(options["config"]))
    print_warnings(result.warnings)


def _print_summary(result: "Init", named: bool) -> None:
    kernels = ", ".join(dict.fromkeys(subject.kernel for subject in result.subjects))
    found = {
        "resource": result.resource
        + (f", Slurm partition {result.partition}" if result.partition else ", local"),
        "directories": ", ".join(result.directories),
        "kernels": f"{kernels} ({len(result.subjects)} jobs in all)",
        "not found": ", ".join(result.missing),
        "store": str(result.store),
    }
    click.echo(f"Wrote {result.config}")
    for name, text in found.items():
        if text:
            click.echo(wrap(f"{name:<12} {text}", indent=2, hanging=13))
    config = f" --config {shlex.quote(str(result.config))}" if named else ""
    click.echo(f"\nRead it, and run everything once:\n  longpole tick --wait{config}")
    click.echo(f"Then add this line with crontab -e:\n  {result.cron}")
    click.echo(f"To see the results:\n  longpole serve --store {shlex.quote(str(result.store))}")

"""longpole probe"""

import shlex
from typing import Any

import click

from longpole._base.units import format_size, format_value
from longpole._cli.output import output_options, print_json, print_warnings, table, wrap
from longpole._cli.progress import probe_progress
from longpole._probe import Probe, probe
from longpole._probe.options import APIS, BYPASSES, CACHES, FILES

_METHODS = {
    "none": "caches kept",
    "direct": "caches bypassed by O_DIRECT",
    "sync": "caches bypassed by O_SYNC and eviction",
    "fsync": "caches bypassed by fsync and eviction",
}


@click.command(
    epilog="""\b
Examples:
  longpole probe /scratch/me --out lat.csv --size 1MiB --concurrency 8 --rounds 400
  longpole probe /scratch/me --out sweep.csv.gz --op write,read --size 512KiB..1GiB \\
      --interval 30s --duration 12h"""
)
@click.argument("directory", metavar="DIR")
@click.option("--out", required=True, metavar="FILE", help="The CSV to write; gzip if it ends in .gz.")
@click.option(
    "--op", multiple=True, default=["write"], metavar="OP", help="write (default), read or write,read."
)
@click.option(
    "--size",
    multiple=True,
    default=["1MiB"],
    metavar="SIZE",
    help="Bytes per request: 1MiB (default), a list like 4k,1MiB, or a doubling range like 512KiB..1GiB.",
)
@click.option(
    "--concurrency",
    multiple=True,
    metavar="M",
    help="Requests per round: a number, list or range. Default: 1, or one for each target.",
)
@click.option("--rounds", type=int, metavar="N", help="Rounds of each operation, size and concurrency.")
@click.option("--duration", metavar="TIME", help="Stop after this long, like 30s or 12h.")
@click.option("--max-bytes", metavar="SIZE", help="Move no more than this, set-up included.")
@click.option("--cache", type=click.Choice(CACHES), default="bypass", help="Default: bypass.")
@click.option(
    "--bypass",
    type=click.Choice(BYPASSES),
    default="auto",
    help="O_DIRECT, O_SYNC or fsync. Default: O_DIRECT where it works, and otherwise fsync.",
)
@click.option(
    "--files",
    type=click.Choice(FILES),
    help="Reopen a kept file for each request (default), hold it open (default with --cache keep), "
    "or create a fresh one for each write.",
)
@click.option("--api", type=click.Choice(APIS), default="posix", help="The I/O interface.")
@click.option("--target", "targets", multiple=True, metavar="SUBDIR", help="Send requests here. Repeatable.")
@click.option("--back-to-back", is_flag=True, help="Start each request without waiting for the round.")
@click.option("--interval", default="0", metavar="TIME", help="Start at most one round in this time.")
@click.option("--timeout", metavar="TIME", help="Call the mount hung after this long. Default: 60s or more.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option("--dry-run", is_flag=True, help="Show the plan and its budgets, and write nothing.")
@output_options
def command(directory: str, concurrency: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Time reads and writes in DIR, and save every sample.

    A round is M requests that start together. With several operations, sizes or levels of
    concurrency, the combinations take turns. With none of --rounds, --duration and --max-bytes,
    the run ends after 1,000 rounds, a minute or 16 GiB.

    The probe works in a directory of its own, and removes it afterwards.
    """
    with probe_progress("Probing") as progress:
        result = probe(directory, concurrency=concurrency or None, progress=progress, **arguments)
    print_warnings(result.warnings)
    if as_json:
        print_json(result)
    else:
        click.echo(describe_plan(result) if result.stopped == "dry_run" else _summary(result))


def _place(result: Probe) -> str:
    settings = result.settings
    return f"{settings['directory']} ({settings['filesystem']}), {_METHODS[settings['bypass']]}"


def describe_plan(result: Probe) -> str:
    limits = result.limits
    steps = [(step.op, format_size(step.size), str(step.concurrency)) for step in result.steps]
    rounds = f"{limits.rounds:,} rounds of each, " if limits.rounds else ""
    ending = (
        f"It would stop after {rounds}{format_value(limits.duration, 's')} or "
        f"{format_size(limits.max_bytes)} moved, whichever comes first, and use "
        f"{format_size(limits.disk_bytes)} of space and {format_size(limits.memory_bytes)} of memory. "
        "Nothing was written."
    )
    listing = table([("op", "size", "concurrency"), *steps], "<>>")
    return "\n\n".join([wrap(f"Would probe {_place(result)}:"), listing, wrap(ending)])


def _summary(result: Probe) -> str:
    rows = [
        (
            *(step.op, format_size(step.size), str(step.concurrency), f"{step.n:,}"),
            *("-" if time is None else format_value(time, "s") for time in (step.mean, step.slowest)),
        )
        for step in result.steps
    ]
    listing = table([("op", "size", "concurrency", "requests", "mean", "slowest"), *rows], "<>>>>>")
    ending = (
        f"Moved {format_size(result.bytes_moved)} in {format_value(result.seconds, 's')}. "
        f"Samples saved: {result.n:,}. To model them:\n"
        f"  longpole fit {shlex.quote(click.format_filename(result.out))}"
    )
    return "\n\n".join([wrap(f"Probed {_place(result)}:"), listing, ending])

"""longpole probe"""

import inspect
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click
from click.core import ParameterSource

from longpole._base.units import format_size, format_value
from longpole._cli.output import output_options, print_json, print_warnings, table, wrap
from longpole._cli.progress import launcher_option, probe_progress, read_options
from longpole._cli.store_options import record_options
from longpole._features.probe import Probe, StepSummary, probe
from longpole._features.probe.existing import describe_reads
from longpole._features.probe.options import BYPASSES, FILES, STREAMED

_METHODS = {
    "direct": "caches bypassed by O_DIRECT",
    "sync": "caches bypassed by O_SYNC and eviction",
    "fsync": "caches bypassed by fsync and eviction",
}


@click.command(
    epilog="""\b
Examples:
  longpole probe /scratch/me --out lat.csv --size 1MiB --concurrency 8 --rounds 400
  longpole probe /scratch/me --out sweep.csv.gz --op write,read --size 512KiB..1GiB \\
      --interval 30s --duration 12h
  longpole probe /scratch/me --for run.trace --out needs.csv
  longpole probe /scratch/me --out mpi.csv --launcher "mpirun -np 64" --api mpiio,mpiio-collective"""
)
@click.argument("directory", metavar="DIR")
@click.option("--out", required=True, metavar="FILE.csv", help="The CSV to write; gzip if it ends in .gz.")
@click.option(
    "--for",
    "trace",
    metavar="TRACE",
    help="Measure the operations, sizes and concurrency that a forecast of this trace needs.",
)
@click.option(
    "--op",
    multiple=True,
    default=["write"],
    metavar="OP",
    help="write, read, create, stat, open, chmod, remove, or a list.  [default: write]",
)
@click.option(
    "--size",
    multiple=True,
    default=["1MiB"],
    metavar="SIZE",
    help="Bytes per request, a list like 4k,1MiB, or a doubling range like 512KiB..1GiB.  [default: 1MiB]",
)
@click.option(
    "--concurrency",
    multiple=True,
    metavar="M",
    help="Requests per round: a number, list or range.  "
    "[default: all ranks; without a launcher 1, or one for each target]",
)
@click.option("--rounds", type=int, metavar="N", help="Rounds of each operation, size and concurrency.")
@click.option("--duration", metavar="TIME", help="Stop after this long, like 30s or 12h.")
@click.option("--max-bytes", metavar="SIZE", help="Move no more than this, set-up included.")
@click.option(
    "--cache",
    multiple=True,
    default=["bypass"],
    metavar="HOW",
    help="bypass, keep or both: bypass,keep.  [default: bypass]",
)
@click.option(
    "--bypass",
    type=click.Choice(BYPASSES),
    default="auto",
    help="O_DIRECT, O_SYNC or fsync.  [default: O_DIRECT where it works, and otherwise fsync]",
)
@click.option(
    "--files",
    type=click.Choice(FILES),
    help="Reopen a kept file for each request, hold it open, or create a fresh one for each write.  "
    "[default: kept; open with --cache keep]",
)
@read_options
@launcher_option
@click.option(
    "--api",
    multiple=True,
    default=["posix"],
    metavar="API",
    help="posix, mpiio, mpiio-collective, or a list.  [default: posix]",
)
@click.option("--hint", "hints", multiple=True, metavar="KEY=VALUE", help="A hint for MPI-IO. Repeatable.")
@click.option("--shared-file", is_flag=True, help="One file for all ranks. Collective MPI-IO implies it.")
@click.option("--target", "targets", multiple=True, metavar="SUBDIR", help="Send requests here. Repeatable.")
@click.option(
    "--osts", multiple=True, metavar="OSTS", help="On Lustre, pin files to these: all, any:16 or 0,3,7-9."
)
@click.option(
    "--stripe-count",
    multiple=True,
    metavar="K",
    help="Stripes of a file on Lustre; with --target, parts of a request. A number, list or range.",
)
@click.option(
    "--stripe-size",
    multiple=True,
    metavar="SIZE",
    help="Bytes in a stripe.  [default: Lustre's, or with --target size / K]",
)
@click.option("--back-to-back", is_flag=True, help="Start each request without waiting for the round.")
@click.option("--interval", default="0", metavar="TIME", help="Start at most one round in this time.")
@click.option(
    "--timeout", metavar="TIME", help="Call the mount hung after this long.  [default: 60s or more]"
)
@record_options
@click.option("--force", is_flag=True, help="Replace FILE.csv if it exists.")
@click.option("--dry-run", is_flag=True, help="Show the plan and its budgets, and write nothing.")
@output_options
def command(directory: str, trace: str | None, as_json: bool, **arguments: Any) -> None:
    """Time reads and writes in DIR, and save every sample.

    A round is M requests that start together. With several operations, sizes or levels of
    concurrency, the combinations take turns. With none of --rounds, --duration and --max-bytes,
    the run ends after 1,000 rounds, a minute or 16 GiB. With only --duration, it writes at most
    64 GiB, spread over that time.

    The probe works in a directory of its own, and removes it afterwards.
    """
    arguments |= {
        name: arguments[name] or None for name in ("concurrency", "osts", "stripe_count", "stripe_size")
    }
    with probe_progress("Probing") as progress:
        if trace is None:
            result = probe(directory, progress=progress, **arguments)
        else:
            from longpole._features.forecast.probing import probe_for

            result = probe_for(trace, directory, progress=progress, **_given_for_trace(arguments, probe_for))
    if as_json:
        print_json(result)
    else:
        click.echo(
            describe_plan(result) if result.stopped == "dry_run" else _summary(result, trace, arguments)
        )
        if result.run:
            click.echo(f"Recorded as run {result.run}.")
    print_warnings(result.warnings)


def _given_for_trace(arguments: dict[str, Any], function: Callable[..., Probe]) -> dict[str, Any]:
    context, given = click.get_current_context(), {}
    for option in context.command.params:
        name = option.name or ""
        if name in arguments and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            if name not in inspect.signature(function).parameters:
                raise click.UsageError(
                    f"With --for the trace decides what to measure. Leave out {option.opts[0]}."
                )
            given[name] = ",".join(arguments[name]) if name == "cache" else arguments[name]
    return given


def _place(result: Probe) -> str:
    settings = result.settings
    place = f"{settings['directory']} ({settings['filesystem']})"
    if settings.get("osts"):
        place += f" on OSTs {settings['osts']}"
    if "mpi" in settings:
        ranks, hosts = (
            f"{settings[noun + 's']} {noun}{'s' * (settings[noun + 's'] != '1')}" for noun in ("rank", "host")
        )
        place += f" from {ranks} on {hosts} ({settings['mpi']})"
    if not any(step.size for step in result.steps):
        return place
    if settings["bypass"] == "none":
        return f"{place}, caches kept{', but inputs evicted' * (STREAMED in settings['files'])}"
    is_mixed = any(step.size and step.cache == "keep" for step in result.steps)
    return f"{place}, {_METHODS[settings['bypass']]}{', or kept' * is_mixed}"


def _listing(steps: Sequence[StepSummary], measured: bool) -> str:
    """A table of the steps, without the columns that have nothing to say."""

    def times(values: Iterable[float | None]) -> list[str]:
        return ["-" if value is None else format_value(value, "s") for value in values]

    columns = {
        "op": [step.op for step in steps],
        "size": [format_size(step.size) if step.size else "-" for step in steps],
        "concurrency": [str(step.concurrency) for step in steps],
    }
    if any(step.api != "posix" for step in steps):
        columns["api"] = [step.api for step in steps]
    if len({step.cache for step in steps}) > 1:
        columns["cache"] = [step.cache for step in steps]
    if any(step.stripe_count for step in steps):
        columns["stripes"] = [
            f"{step.stripe_count} × {format_size(step.stripe_size)}"
            if step.stripe_size
            else str(step.stripe_count or "-")
            for step in steps
        ]
    if measured:
        columns["requests"] = [f"{step.n:,}" for step in steps]
        columns["mean"] = times(step.mean for step in steps)
        columns["slowest"] = times(step.slowest for step in steps)
    if any(step.merge_overhead is not None for step in steps):
        columns["merging"] = times(step.merge_overhead for step in steps)
    return table([tuple(columns), *zip(*columns.values(), strict=True)], "<" + ">" * (len(columns) - 1))


def describe_plan(result: Probe) -> str:
    limits = result.limits
    rounds = f"{limits.rounds:,} rounds of each, " if limits.rounds else ""
    ending = (
        f"It would stop after {rounds}{format_value(limits.duration, 's')} or "
        f"{format_size(limits.max_bytes)} moved, whichever comes first, and use "
        f"{format_size(limits.disk_bytes)} of space and {format_size(limits.memory_bytes)} of memory."
    )
    if limits.max_written < limits.max_bytes:
        ending += f" It would write at most {format_size(limits.max_written)}."
    ending += " It would pause so that the bytes last for the whole time." * limits.paced
    ending += " Nothing was written."
    listing = _listing(result.steps, measured=False)
    return "\n\n".join([wrap(f"Would probe {_place(result)}:"), listing, wrap(ending)])


def _next_step(result: Probe, trace: str | None, arguments: dict[str, Any]) -> str:
    out = shlex.quote(click.format_filename(arguments["out"]))
    if trace is not None:
        return (
            f"To forecast:\n  longpole forecast {shlex.quote(click.format_filename(trace))} --storage {out}"
        )
    has_peers = len(arguments["targets"]) > 1 or arguments["osts"] or result.settings.get("hosts", "1") != "1"
    if has_peers and not arguments["stripe_count"]:
        return f"To model them, and to look for a straggler:\n  longpole fit {out}\n  longpole blame {out}"
    return f"To model them:\n  longpole fit {out}"


def _summary(result: Probe, trace: str | None, arguments: dict[str, Any]) -> str:
    ending = (
        f"Moved {format_size(result.bytes_moved)} in {format_value(result.seconds, 's')}. "
        f"Samples saved: {result.n:,}. {_next_step(result, trace, arguments)}"
    )
    has_reads = trace is None and any((step.op, step.cache) == ("read", "bypass") for step in result.steps)
    reads = [wrap(describe_reads(result.settings))] * has_reads
    return "\n\n".join(
        [wrap(f"Probed {_place(result)}:"), _listing(result.steps, measured=True), *reads, ending]
    )

"""A probe in words."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import click

from longpole._base.units import format_size, format_value
from longpole._features.probe.existing import describe_reads
from longpole._features.probe.options import STREAMED
from longpole._features.probe.result import Probe, StepSummary
from longpole._render.terminal import table, wrap

_METHODS = {
    "direct": "caches bypassed by O_DIRECT",
    "sync": "caches bypassed by O_SYNC and eviction",
    "fsync": "caches bypassed by fsync and eviction",
}


def _place(result: Probe) -> str:
    settings = result.settings
    place = f"{settings['directory']} ({settings['filesystem']})"
    if settings.get("osts"):
        place += f" on {'bricks' if 'glusterfs' in settings['filesystem'] else 'OSTs'} {settings['osts']}"
    if "mpi" in settings:
        ranks, hosts = (
            f"{settings[noun + 's']} {noun}{'s' * (settings[noun + 's'] != '1')}" for noun in ("rank", "host")
        )
        place += f" from {ranks} on {hosts} ({settings['mpi']})"
    if not any(step.size for step in result.steps):
        return place
    but = f" except for {settings['sent_direct']}" if "sent_direct" in settings else ""
    if settings["bypass"] == "none":
        return f"{place}, caches kept{but}{', but inputs evicted' * (STREAMED in settings['files'])}"
    is_mixed = any(step.size and step.cache == "keep" for step in result.steps)
    return f"{place}, {_METHODS[settings['bypass']]}{', or kept' * is_mixed}{but}"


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
    has_peers = (
        len(arguments.get("targets", ())) > 1
        or arguments.get("osts")
        or result.settings.get("hosts", "1") != "1"
    )
    if has_peers and not arguments.get("stripe_count"):
        return f"To model them, and to look for a straggler:\n  longpole fit {out}\n  longpole blame {out}"
    return f"To model them:\n  longpole fit {out}"


def summary(result: Probe, trace: str | None, arguments: dict[str, Any]) -> str:
    """``arguments`` are those that the user gave."""
    if result.stopped == "dry_run":
        return describe_plan(result)
    ending = (
        f"Moved {format_size(result.bytes_moved)} in {format_value(result.seconds, 's')}. "
        f"Samples saved: {result.n:,}. {_next_step(result, trace, arguments)}"
    )
    ending += f"\nRecorded as run {result.run}." * bool(result.run)
    has_reads = trace is None and any((step.op, step.cache) == ("read", "bypass") for step in result.steps)
    reads = [wrap(describe_reads(result.settings))] * has_reads
    return "\n\n".join(
        [wrap(f"Probed {_place(result)}:"), _listing(result.steps, measured=True), *reads, ending]
    )

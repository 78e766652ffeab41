"""Where a forecast goes beyond what was measured."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from longpole._base.results import Caveat
from longpole._base.units import format_size, format_value
from longpole._features.forecast.kinds import PAGE
from longpole._features.forecast.matching import Match
from longpole._features.forecast.probe_steps import (
    LARGEST_SIZE,
    LARGEST_SYNC,
    MOST_THREADS,
    MUCH_CACHED,
)
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Outline

# What makes up less than this share of the time is not worth a warning.
_NOTABLE = 0.05
_NEAR_SIZE = 1.25
_POOR_FIT = 0.15
_MUCH_CLOSING = 0.25
_MANY_NAMES = 50
_SMALL = 64 << 10
MEASURE = "Measure what the trace needs: longpole probe DIR --for TRACE --out FILE.csv"


def beyond_the_samples(storage: Storage, outline: Outline, median: float, lost: float) -> list[Caveat]:
    """One warning of each code, about the demand that takes longest."""
    matches = sorted(filter(None, storage.matches), key=lambda match: -match.seconds)
    total = sum(match.seconds for match in matches)
    found = [*_about_traced_times(storage, outline, median), *_about_names(storage, outline, median)]
    if not (storage.caches.dirty_bytes and storage.caches.syncs(False)):
        found += _about_full_caches(matches, outline)
    for match in matches:
        # A stand-in's time says nothing of how long the real thing takes.
        found += _about_stand_in(match)
        if storage.weights[match.source] > _NOTABLE * total:
            found += _about_files(match, storage)
            found += _about_reach(match, storage, outline, has_tail=lost > _NOTABLE * median)
    return list({caveat.code: caveat for caveat in reversed(found)}.values())[::-1]


def advised_once(caveats: Iterable[Caveat], trace: str) -> Iterator[Caveat]:
    """Gives the command for better samples with the trace's name, and only the first time."""
    given = set()
    for caveat in caveats:
        if (advice := caveat.advice) and advice.startswith(MEASURE):
            named = advice.replace("TRACE", shlex.quote(trace))
            caveat = replace(caveat, advice=None if advice in given else named)
            given |= {advice, MEASURE}
        yield caveat


def _about_stand_in(match: Match) -> Iterator[Caveat]:
    demand, kind = match.demand, match.source.kind
    if not kind.transfers:
        return
    op = demand.measured_as
    if kind.op is None or (kind.op == "write") != (op == "write"):
        stand_in = f"{kind.op}s" if kind.op else "the samples, which name no operation,"
        yield Caveat(
            "unmeasured_operation", f"no {op}s were measured, so {stand_in} stand for them.", MEASURE
        )
    elif kind.cached not in (demand.cached, None):
        ours, theirs = ("use", "bypass") if demand.cached else ("bypass", "use")
        message = f"the trace has {demand.op}s that {ours} the cache, and the samples {theirs} it."
        yield Caveat("unmeasured_cache", message, MEASURE)


def _about_files(match: Match, storage: Storage) -> Iterator[Caveat]:
    demand, source = match.demand, match.source
    if demand.grows and source.kind.files in ("kept", "open"):
        message = "the job writes new data, and the samples overwrite old data, which is often quicker."
        yield Caveat("unmeasured_growth", message, MEASURE)
    if source.closing_share > _MUCH_CLOSING and not storage.caches.measured("flush"):
        yield Caveat(
            "written_on_close",
            f"{source.closing_share:.0%} of the time of {source.kind} came when their file was closed. "
            "Each write is charged its share.",
            "If the client writes back while the job computes, the job is quicker than forecast.",
        )


def _about_full_caches(matches: Iterable[Match], outline: Outline) -> Iterator[Caveat]:
    in_memory = (match.demand for match in matches if match.source.resource == "memory")
    written = sum(demand.bytes for demand in in_memory if demand.op == "write" and demand.cached)
    synced = sum(demand.bytes for demand in outline.demands if demand.flushes_cache)
    if (each := (written - synced) / max(outline.concurrency[0], 1)) > MUCH_CACHED:
        yield Caveat(
            "cache_may_fill",
            f"each writer leaves about {format_size(each)} in the cache, which is taken to have room for it.",
            "For a cache that is full, forecast from a probe with --cache bypass.",
        )


def beyond_sizes(match: Match) -> float:
    """By what factor the demand's size lies outside those that were measured."""
    # Time hardly depends on size within a page, and is in proportion to it beyond the probe's largest.
    size = min(max(match.demand.size, PAGE), LARGEST_SYNC if match.source.kind.op == "sync" else LARGEST_SIZE)
    return max(match.sizes[0] / size, size / max(match.sizes[-1], PAGE), 1) if match.sizes else 1


def unmeasured_lookups(storage: Storage, outline: Outline) -> float:
    """About how long the inputs' names would take, if none was timed: each as long as a small request."""
    if storage.caches.cold_lookup or storage.caches.measured("lookup"):
        return 0.0
    slow = (one for one in storage.sources if one.resource != "memory")
    latency = min((one.typical * min(_SMALL / (one.kind.size or 1), 1) for one in slow), default=0.0)
    return latency * outline.inputs / max(outline.concurrency[1], 1)


def _about_names(storage: Storage, outline: Outline, median: float) -> Iterator[Caveat]:
    is_warm = all(one.resource == "memory" for one in storage.sources) and not storage.caches.measured(
        "lookup"
    )
    if outline.inputs >= _MANY_NAMES and (
        is_warm or unmeasured_lookups(storage, outline) > _NOTABLE * median
    ):
        message = f"the job looks up {outline.inputs:,} names for the first time, and no sample does."
        yield Caveat("unmeasured_names", message, MEASURE)


def _about_reach(match: Match, storage: Storage, outline: Outline, has_tail: bool) -> Iterator[Caveat]:
    demand, source, sizes = match.demand, match.source, match.sizes
    if demand.moves_data and (beyond_sizes(match) > _NEAR_SIZE or not source.kind.size):
        measured = " to ".join(dict.fromkeys(map(format_size, (*sizes[:1], *sizes[-1:])))) or "no stated size"
        message = (
            f"the trace has {demand.op}s of {format_size(demand.size)}, and the samples are of {measured}."
        )
        if match.seconds > _NOTABLE * storage.weights[source]:
            yield Caveat("unmeasured_size", message, MEASURE)

    needed, crowding = outline.concurrency_of(demand), source.crowding
    lowest, highest = crowding.calm[0].concurrency or 1, crowding.highest or 1
    if needed > highest or (lowest > 1 and needed != lowest) or (lowest > 1 and crowding.crowded):
        has_queue = storage.resource_of(source) in storage.queues
        guess = (
            "throughput is taken to rise no further" if has_queue else "they are taken not to slow each other"
        )
        levels = " to ".join(dict.fromkeys([f"{lowest:,}", f"{highest:,}"]))
        yield Caveat(
            "unmeasured_concurrency",
            f"the job has from 1 to {needed:,} requests under way at once, and {source.kind} were "
            f"measured at {levels}. Elsewhere {guess}.",
            MEASURE
            + f" --concurrency 1..{needed}" * bool(outline.roles)
            + f' --launcher "mpirun -np {needed}"' * (needed > MOST_THREADS),
        )
    if has_tail and demand.count > len(crowding.alone):
        yield Caveat(
            "extrapolated_tail",
            f"a run makes {demand.count:,} {demand.op}s, so its slowest lie beyond the "
            f"{len(crowding.alone):,} samples, in the fitted tail.",
            "Probe for longer.",
        )
    if needed > 1 and (misfit := storage.misfits.get(source, 0)) > _POOR_FIT:
        message = (
            f"no queue explains the {source.kind} at every concurrency: the best is out by {misfit:.0%}."
        )
        yield Caveat("contention_misfit", message, "The forecast may be out by as much.")
    yield from (replace(caveat, message=f"{source.kind}: {caveat.message}") for caveat in source.warnings())


def _about_traced_times(storage: Storage, outline: Outline, median: float) -> Iterator[Caveat]:
    unmatched = [demand for demand, match in zip(outline.demands, storage.matches, strict=True) if not match]
    if any(demand.moves_data for demand in unmatched):
        message = "no reads or writes were measured, so they last as long as they did in the trace."
        yield Caveat("unmeasured_operation", message, MEASURE)
    held = (outline.held_seconds + sum(demand.traced_seconds for demand in unmatched)) / max(
        *outline.concurrency, 1
    )
    if held > _NOTABLE * median:
        yield Caveat(
            "traced_times",
            f"calls that have no samples, such as seeks, keep the "
            f"{format_value(held, 's')} that they took in the trace.",
            MEASURE if unmatched else "Only a replay measures those.",
        )

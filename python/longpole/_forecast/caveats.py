"""Where a forecast goes beyond what was measured."""

from collections.abc import Iterator
from dataclasses import replace

from longpole._base.results import Caveat
from longpole._base.units import format_size, format_value
from longpole._forecast.storage import Match, Storage
from longpole._forecast.workload import Outline

# What makes up less than this share of the time is not worth a warning.
_NOTABLE = 0.05
_NEAR_SIZE = 1.25
_POOR_FIT = 0.15
_MEASURE = "Measure what the trace needs: longpole probe DIR --for TRACE --out FILE"


def beyond_the_samples(storage: Storage, outline: Outline, median: float, lost: float) -> list[Caveat]:
    """One warning of each code, about the demand that takes longest."""
    matches = sorted(filter(None, storage.matches), key=lambda match: -match.seconds)
    total = sum(match.seconds for match in matches)
    found = list(_about_traced_times(storage, outline, median))
    for match in matches:
        # A stand-in's time says nothing of how long the real thing takes.
        found += _about_stand_in(match)
        if sum(other.seconds for other in matches if other.source is match.source) > _NOTABLE * total:
            found += _about_reach(match, storage, outline, has_tail=lost > _NOTABLE * median)
    return list({caveat.code: caveat for caveat in reversed(found)}.values())[::-1]


def _about_stand_in(match: Match) -> Iterator[Caveat]:
    demand, kind = match.demand, match.source.kind
    if not demand.moves_data:
        return
    op = "write" if demand.op == "sync" else demand.op
    if kind.op != op:
        stand_in = f"{kind.op}s" if kind.op else "the samples, which name no operation,"
        yield Caveat(
            "unmeasured_operation", f"no {op}s were measured, so {stand_in} stand for them.", _MEASURE
        )
    elif kind.cached not in (demand.cached, None):
        ours, theirs = ("use", "bypass") if demand.cached else ("bypass", "use")
        message = f"the trace has {demand.op}s that {ours} the cache, and the samples {theirs} it."
        yield Caveat("unmeasured_cache", message, _MEASURE)


def _about_reach(match: Match, storage: Storage, outline: Outline, has_tail: bool) -> Iterator[Caveat]:
    demand, source, sizes = match.demand, match.source, match.sizes
    if demand.moves_data and not (sizes and sizes[0] / _NEAR_SIZE <= demand.size <= sizes[-1] * _NEAR_SIZE):
        measured = " to ".join(dict.fromkeys(map(format_size, (*sizes[:1], *sizes[-1:])))) or "no stated size"
        message = (
            f"the trace has {demand.op}s of {format_size(demand.size)}, and the samples are of {measured}."
        )
        if match.seconds > _NOTABLE * storage.weights[source]:
            yield Caveat("unmeasured_size", message, _MEASURE)

    needed, crowding = outline.concurrency_of(demand), source.crowding
    lowest, highest = crowding.calm[0].concurrency or 1, crowding.highest or 1
    if needed > highest or (lowest > 1 and needed != lowest) or (lowest > 1 and crowding.crowded):
        has_queue = source.resource in storage.queues
        guess = (
            "throughput is taken to rise no further" if has_queue else "they are taken not to slow each other"
        )
        levels = " to ".join(dict.fromkeys([f"{lowest:,}", f"{highest:,}"]))
        yield Caveat(
            "unmeasured_concurrency",
            f"the job has from 1 to {needed:,} requests under way at once, and {source.kind} were "
            f"measured at {levels}. Elsewhere {guess}.",
            f"{_MEASURE} --concurrency 1..{needed}",
        )
    if has_tail and demand.count > len(crowding.alone):
        yield Caveat(
            "extrapolated_tail",
            f"a run makes {demand.count:,} {demand.op}s, so its slowest lie beyond the "
            f"{len(crowding.alone):,} samples, in the fitted tail.",
            "Probe for longer.",
        )
    if (misfit := storage.misfits.get(source, 0)) > _POOR_FIT:
        message = (
            f"no queue explains the {source.kind} at every concurrency: the best is out by {misfit:.0%}."
        )
        yield Caveat("contention_misfit", message, "The forecast may be out by as much.")
    yield from (replace(caveat, message=f"{source.kind}: {caveat.message}") for caveat in source.warnings())


def _about_traced_times(storage: Storage, outline: Outline, median: float) -> Iterator[Caveat]:
    unmatched = [demand for demand, match in zip(outline.demands, storage.matches, strict=True) if not match]
    if any(demand.moves_data for demand in unmatched):
        message = "no reads or writes were measured, so they last as long as they did in the trace."
        yield Caveat("unmeasured_operation", message, _MEASURE)
    held = (outline.held_seconds + sum(demand.traced_seconds for demand in unmatched)) / max(
        *outline.concurrency, 1
    )
    if held > _NOTABLE * median:
        yield Caveat(
            "traced_times",
            f"calls that have no samples, such as close, lock and truncate, keep the "
            f"{format_value(held, 's')} that they took in the trace.",
            _MEASURE if unmatched else "Only a replay measures those.",
        )

"""Samples that cannot carry a forecast."""

import shlex
from collections import defaultdict

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._base.wording import counted
from longpole._features.forecast.caveats import MEASURE, beyond_sizes, unmeasured_lookups
from longpole._features.forecast.matching import Match
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Outline

# Of the running time, what may rest on next to nothing.
_MOST_UNFOUNDED = 0.1
_FEWEST_SAMPLES = 3
# One size does not show whether time is latency or bandwidth, so it is known only within this factor.
_FARTHEST_FROM_ONE_SIZE = 32


def refuse_unfounded(storage: Storage, outline: Outline, median: float, name: str, trace: str) -> None:
    if cause := _cause(storage, outline, median):
        advice = MEASURE.replace("TRACE", shlex.quote(trace))
        raise InputError(f"{name} cannot carry a forecast of this job: {cause}. {advice}")


def _cause(storage: Storage, outline: Outline, median: float) -> str | None:
    if unmeasured_lookups(storage, outline) > median:
        return (
            f"looking up its {outline.inputs:,} names may take longer than all the rest, and none was timed"
        )
    lacks: dict[str, float] = defaultdict(float)
    for match in filter(None, storage.matches):
        if lack := _lack(match):
            lacks[lack] += match.seconds / max(outline.concurrency_of(match.demand), 1)
    return max(lacks, key=lacks.__getitem__) if sum(lacks.values()) > _MOST_UNFOUNDED * median else None


def _lack(match: Match) -> str | None:
    source, demand = match.source, match.demand
    if (count := sum(len(level.seconds) for level in source.levels)) < _FEWEST_SAMPLES:
        return f"much of the time would rest on {counted(count, 'sample')} of {source.kind}"
    if len(match.sizes) == 1 and beyond_sizes(match) > _FARTHEST_FROM_ONE_SIZE:
        return f"it makes {demand.op}s of {format_size(demand.size)}, and there are only {source.kind}"
    return None

"""Recognises a limit on the rate, such as a control group's.

Its stalls look like a heavy tail. But they pay for the quick requests before them, so a job that pauses
avoids them. Back to back, they come like clockwork. In rounds, a small round passes and a large one stalls.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from longpole._base.samples import Floats
from longpole._models.storage.levels import Level

K = TypeVar("K", bound=Hashable)

STALL_FACTOR = 10
"""A stall takes so many times as long as a quick request."""

# In seconds. A busy client's scheduler causes shorter ones, which are as regular.
_SHORTEST_STALL = 0.01
# Of the gaps between stalls by chance, 7% are this near their median.
_NEAR = 0.1
_LEAST_PERIODS = 3
# A crowd that gets so many times as much done as the limit allows disproves it.
_SAME_PACE = 1.5
# In less of the time between two stalls, the probe was busy with something else.
_BUSY = 0.7
# If a usual lone request is so many times quicker than the throughput allows, no queue explains that.
_BEYOND_A_QUEUE = 3.0


@dataclass(frozen=True)
class RateLimit(Generic[K]):
    paces: Mapping[K, float]
    """The time that it allows for each request, of the kinds that reached it."""
    credit: float
    """How far requests may run ahead of it, on average."""


def find_rate_limit(kinds: Mapping[K, Sequence[Level]], unit_seconds: float = 1.0) -> RateLimit[K] | None:
    """The levels of each kind rise in concurrency, and their unit is so many seconds."""
    return _from_stalls(kinds, _SHORTEST_STALL / unit_seconds) or _from_rounds(kinds)


def usual_stall(seconds: Floats) -> float:
    """Half of all the time goes to requests that take at least this long."""
    ordered = np.sort(seconds)
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def _from_stalls(kinds: Mapping[K, Sequence[Level]], shortest: float) -> RateLimit[K] | None:
    stalls = np.concatenate(
        [[], *(_stalls(level, shortest) for levels in kinds.values() for level in levels)]
    )
    if not len(stalls):
        return None
    stall = usual_stall(stalls)
    gaps = {kind: np.hstack([_gaps(level, stall) for level in levels]) for kind, levels in kinds.items()}
    times = np.hstack(list(gaps.values()))[1]
    period = float(np.median(times)) if len(times) else 0.0
    if np.sum(abs(times - period) <= _NEAR * period) < max(len(times) / 2, _LEAST_PERIODS):
        return None
    # Stalls by chance may all be as long as one timeout, but the requests between them vary.
    regular = np.concatenate([[], *(_are_regular(*own) for own in gaps.values() if own.shape[1] > 1)])
    if 2 * regular.sum() < len(regular):
        return None
    # The mean of all would be too low, as each of the probe's turns begins with credit.
    paces = {kind: _pace(*own) for kind, own in gaps.items() if own.size}
    for kind, pace in paces.items():
        crowds = (one for one in kinds[kind] if one.count > 1 and one.seconds.sum() > 4 * period * one.count)
        if any(pace * level.throughput > _SAME_PACE for level in crowds):
            return None
    return RateLimit(paces, period / 2)


def _stalls(level: Level, shortest: float) -> Floats:
    """None unless they take most of the level's time."""
    seconds = level.seconds
    stalls = seconds[seconds > max(STALL_FACTOR * np.quantile(seconds, 0.25), shortest)]
    return stalls if level.back_to_back and 2 * stalls.sum() > seconds.sum() else stalls[:0]


def _gaps(level: Level, stall: float) -> Floats:
    """From the end of each stall to that of the next: the requests in the first row, and the time."""
    seconds = level.seconds
    if not level.back_to_back or stall <= STALL_FACTOR * np.quantile(seconds, 0.25):
        return np.empty((2, 0))
    ends = np.cumsum(seconds) / level.count if level.starts is None else level.starts + seconds
    order = np.argsort(ends, kind="stable")
    ends, seconds = ends[order], seconds[order]
    stalled = np.flatnonzero(seconds > stall / 3)
    # The requests of a crowd stall together.
    lasts = stalled[np.diff(ends[stalled], append=np.inf) > stall / 3]
    requests, times, busy = np.diff(lasts), np.diff(ends[lasts]), np.diff(np.cumsum(seconds)[lasts])
    # Slow requests in a row have no quick ones to pay for.
    alternates = 2 * np.sum(requests > level.count) > len(requests)
    return np.array([requests, times])[:, (busy > _BUSY * times) & alternates]


def _are_regular(requests: Floats, times: Floats) -> Floats:
    """A period holds whole requests, so it may be out by half of one."""
    allowed = times / np.median(times / requests)
    return np.asarray(abs(requests - allowed) <= np.maximum(_NEAR * allowed, 0.5))


def _pace(requests: Floats, times: Floats) -> float:
    paces = times / requests
    usual = abs(np.log(paces / np.quantile(paces, 0.5, method="lower"))) < np.log(_SAME_PACE)
    return float(times[usual].sum() / requests[usual].sum())


def _from_rounds(kinds: Mapping[K, Sequence[Level]]) -> RateLimit[K] | None:
    paces, credits = {}, []
    for kind, (lowest, *higher) in kinds.items():
        if not higher or (top := higher[-1]).back_to_back:
            continue
        if 1 / top.throughput > _BEYOND_A_QUEUE * np.median(lowest.seconds):
            below = (lowest, *higher)[-2]
            further = (top.count / top.throughput - below.count / below.throughput) / max(
                top.count - below.count, 1
            )
            paces[kind] = max(further, 1 / top.throughput)
            credits.append(top.count * (paces[kind] - 1 / top.throughput))
    return RateLimit(paces, max(credits)) if paces else None

"""Recognises a limit on the rate, as control groups and Lustre's token buckets set.

Its stalls look like a heavy tail. But they come like clockwork, and a job that pauses avoids them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longpole._base.samples import Floats
from longpole._models.storage.levels import Level

# Of the gaps between stalls by chance, 7% are this near their median.
_NEAR = 0.1
_LEAST_REGULAR_GAPS = 4
_SAME_PACE = 1.5
_STALL_IN_MEDIANS = 10


@dataclass(frozen=True)
class RateLimit:
    pace: float
    """The time that the limit allows for each request."""
    credit: float
    """How far requests may run ahead of it, on average: from nothing to the length of a stall."""


def usual_stall(seconds: Floats) -> float:
    """Half of all the time goes to requests that take at least this long."""
    ordered = np.sort(seconds)
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def find_rate_limit(levels: Sequence[Level]) -> RateLimit | None:
    """There is one if a lone client's time goes to regular stalls, and more clients get no more done."""
    lone = levels[0]
    if not lone.back_to_back or lone.concurrency != 1:
        return None
    stall = usual_stall(lone.seconds)
    stalls = np.flatnonzero(lone.seconds > stall / 3)
    gaps = np.diff(stalls)
    if stall <= _STALL_IN_MEDIANS * np.median(lone.seconds) or len(gaps) < _LEAST_REGULAR_GAPS:
        return None
    usual = np.median(gaps)
    if usual < 2 or np.sum(abs(gaps - usual) <= _NEAR * usual) < max(len(gaps) / 2, _LEAST_REGULAR_GAPS):
        return None
    # The mean would be too low, as each of the probe's turns begins with credit.
    pace = float(np.median(np.diff(np.cumsum(lone.seconds)[stalls]) / gaps))
    fullest = max(levels, key=lambda level: len(level.seconds))
    gain = pace * (fullest.concurrency or 1) / fullest.seconds.mean()
    return RateLimit(pace, stall / 2) if gain < _SAME_PACE else None

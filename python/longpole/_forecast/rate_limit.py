"""Recognises a limit on the rate, as control groups and Lustre's token buckets set.

Its stalls look like a heavy tail. But they come like clockwork, and a job that pauses avoids them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longpole._forecast.measurements import Level

# The quartiles of the gaps between stalls by chance are 1.6 medians apart.
_REGULAR = 0.4
_LEAST_STALLS = 7
_LEAST_ROUNDS = 100
_SAME_PACE = 1.5
_STALL_IN_MEDIANS = 10


@dataclass(frozen=True)
class RateLimit:
    pace: float
    """The time that the limit allows for each request."""
    credit: float
    """How far requests may run ahead of it, which is about the length of a stall."""


def find_rate_limit(levels: Sequence[Level]) -> RateLimit | None:
    """There is one if a lone client's time goes to regular stalls, and more clients get no more done."""
    lone = levels[0]
    if not lone.back_to_back or lone.concurrency != 1:
        return None
    ordered = np.sort(lone.seconds)
    stall = float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])
    gaps = np.diff(np.flatnonzero(lone.seconds > stall / 2))
    if stall <= _STALL_IN_MEDIANS * np.median(ordered) or len(gaps) + 1 < _LEAST_STALLS:
        return None
    lower, usual, upper = np.quantile(gaps, [0.25, 0.5, 0.75])
    if usual < 2 or upper - lower > _REGULAR * usual:
        return None
    # Each of the probe's turns begins with credit, so the slowest of the long levels is nearest the limit.
    long = [
        one for one in levels if one is lone or len(one.seconds) >= _LEAST_ROUNDS * (one.concurrency or 1)
    ]
    paces = [float(one.seconds.mean()) / (one.concurrency or 1) for one in long if one.back_to_back]
    return RateLimit(max(paces), stall) if max(paces) < _SAME_PACE * min(paces) else None

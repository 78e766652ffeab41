"""Who fails or times out more often than its peers. That is the worst slowness."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Estimate
from longpole._features.blame.comparison import share_test
from longpole._features.blame.result import RankedMember
from longpole._features.blame.slowdown import GroupedSamples


def as_values(grouped: GroupedSamples, failed: NDArray[np.bool_]) -> GroupedSamples:
    """In which a failure is a very slow request, and all others are alike."""
    return replace(grouped, values=np.where(failed[grouped.rows], 1e9, 1.0))


def failing(grouped: GroupedSamples, alpha: float, min_slowdown: float) -> Iterator[RankedMember]:
    """Every member's place. ``grouped`` comes from ``as_values``."""
    failed, count = grouped.values > 1, len(grouped.rows_of)
    own, sizes = np.bincount(grouped.members, failed, count), np.bincount(grouped.members, minlength=count)
    p_values = share_test(failed, grouped, grouped.cells)
    answers = (own < sizes)[grouped.members]

    def peers(member: int) -> NDArray[np.bool_]:
        shared = np.isin(grouped.strata, grouped.strata[grouped.rows_of[member]])
        return np.where(grouped.members == member, False, shared)

    for member in np.flatnonzero(sizes).tolist():
        p_value, rate = p_values[member], own[member] / sizes[member]
        if rate == 1 and (working := failed[peers(member) & answers]).size:
            # A probe gives up at the first error, so one request may be all that there is.
            p_value = min(p_value, working.mean() ** own[member])
        p_value = min(1.0, float(p_value * np.count_nonzero(sizes)))
        is_suspect = rate and p_value <= alpha and rate >= min_slowdown * failed[peers(member)].mean()
        slowdown = math.inf if is_suspect else 1.0
        yield RankedMember(
            name=grouped.names[member],
            by=grouped.by,
            verdict="suspect" if is_suspect else "alike",
            n=int(sizes[member]),
            failed=int(own[member]),
            slowdown=slowdown,
            statistic="failures",
            interval=Estimate(slowdown, None, None),
            ratios={},
            p_value=p_value,
        )

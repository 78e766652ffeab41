"""Who fails or times out more often than its peers. That is the worst slowness."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Estimate
from longpole._features.blame.comparison import share_test
from longpole._features.blame.result import Standing
from longpole._features.blame.slowdown import Contest


def as_values(contest: Contest, failed: NDArray[np.bool_]) -> Contest:
    """In which a failure is a very slow request, and all others are alike."""
    return replace(contest, values=np.where(failed[contest.rows], 1e9, 1.0))


def failing(contest: Contest, alpha: float, min_slowdown: float) -> Iterator[Standing]:
    """Every member's standing. ``contest`` comes from ``as_values``."""
    failed, count = contest.values > 1, len(contest.rows_of)
    own, sizes = np.bincount(contest.members, failed, count), np.bincount(contest.members, minlength=count)
    p_values = share_test(failed, contest.members, contest.strata, count)
    answers = (own < sizes)[contest.members]

    def peers(member: int) -> NDArray[np.bool_]:
        shared = np.isin(contest.strata, contest.strata[contest.rows_of[member]])
        return np.where(contest.members == member, False, shared)

    for member in np.flatnonzero(sizes).tolist():
        p_value, rate = p_values[member], own[member] / sizes[member]
        if rate == 1 and (working := failed[peers(member) & answers]).size:
            # A probe gives up at the first error, so one request may be all that there is.
            p_value = min(p_value, working.mean() ** own[member])
        p_value = min(1.0, float(p_value * np.count_nonzero(sizes)))
        is_suspect = rate and p_value <= alpha and rate >= min_slowdown * failed[peers(member)].mean()
        slowdown = math.inf if is_suspect else 1.0
        yield Standing(
            name=contest.names[member],
            by=contest.by,
            verdict="suspect" if is_suspect else "alike",
            n=int(sizes[member]),
            failed=int(own[member]),
            slowdown=slowdown,
            statistic="failures",
            interval=Estimate(slowdown, None, None),
            ratios={},
            p_value=p_value,
        )

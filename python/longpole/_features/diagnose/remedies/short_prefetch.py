"""Workers that keep up on average, but may not work far enough ahead to hide a slow batch: let them."""

import math

import numpy as np

from longpole._base.units import format_value
from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.loaders import MOST, Change, Loop, changed, describe, loops
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Remedy, Rewrite


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    changes = []
    for loop in loops(calls, prices):
        turn = loop.workers * loop.step
        if loop.work.mean() >= turn:
            continue
        now, each = math.ceil(loop.ahead / loop.workers), min(math.ceil(_backlog(loop) / turn) + 1, MOST)
        if each <= now:
            continue
        message = (
            f"{describe(calls, loop)} The slowest takes {format_value(loop.work.max(), 's')}, and each "
            f"worker may be only {now} ahead."
        )
        advice = (
            f"Lengthen the queue to {each * loop.workers} batches, if there is memory for them. "
            f"In PyTorch, set prefetch_factor={each}."
        )
        changes.append(Change(loop, loop.worker, each * loop.workers, message, advice))
    return changed(calls, changes)


def _backlog(loop: Loop) -> float:
    """The longest time from request to batch if the loop never waited, by Lindley's recursion."""
    free, longest = dict[int, float](), 0.0
    for worker, asked, work in zip(
        loop.worker, np.arange(len(loop.work)) * loop.step, loop.work, strict=True
    ):
        free[worker] = max(free.get(worker, 0), asked) + work
        longest = max(longest, free[worker] - asked)
    return longest


REMEDY = Remedy("short_prefetch", rewrite, uses_prices=False, quotes_trace=False)

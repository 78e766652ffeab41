"""A loop whose workers cannot keep up: add workers."""

import math

import numpy as np

from longpole._base.wording import counted
from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.loaders import MOST, Change, changed, describe, loops
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Remedy, Rewrite

_RESERVE = 1.25


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    changes = []
    for loop in loops(calls, prices):
        wanted = math.ceil(_RESERVE * loop.work.mean() / loop.step)
        count = min(wanted, loop.workers * prices.streams, MOST, len(loop.work) // 2)
        if count <= loop.workers:
            continue
        message = f"{describe(calls, loop)} It has {counted(loop.workers, 'worker')}."
        advice = f"Use {count} workers, and give them cores enough. In PyTorch, set num_workers={count}."
        advice += " More may gain more, if the storage serves them at once." * (wanted > count)
        ahead = math.ceil(loop.ahead / loop.workers) * count
        threads = np.arange(len(loop.work)) % count
        changes.append(Change(loop, threads, ahead, message, advice, count - loop.workers))
    return changed(calls, changes)


REMEDY = Remedy("few_workers", rewrite, quotes_trace=False)

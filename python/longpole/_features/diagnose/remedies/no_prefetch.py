"""A loop that reads its input and computes in turn: read ahead in workers."""

import math

import numpy as np

from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.diagnose.background import handed_over, repeated_bursts
from longpole._features.diagnose.calls import Calls, Op, starts
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Remedy, Rewrite

_FEWEST_BURSTS = 8
_RESERVE = 1.25
_MOST = 8
_BATCHES_AHEAD = 2


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows = calls.rows_of(calls.files_of(calls.op == Op.READ) & ~calls.is_written & ~calls.is_indirect)
    workers = list({batch.worker for loader in calls.tables.loaders for batch in loader.batches})
    rows = rows[~np.isin(calls.task[rows], workers) & (calls.task[rows] < len(calls.tables.tasks))]
    rows, bursts = repeated_bursts(calls, rows, _FEWEST_BURSTS)
    if not len(rows):
        return None
    first, clock = rows[starts(bursts)], np.cumsum(calls.compute)
    pause = np.median(np.diff(clock[first])[np.diff(calls.task[first]) == 0])
    reading = prices.slowdown * calls.seconds[rows].sum() / len(first)
    # With so little computation, there is nothing to hide the reading behind.
    if reading > _MOST * pause:
        return None
    wanted = math.ceil(_RESERVE * reading / max(pause, 1e-9))
    count = max(min(wanted, prices.streams), 1)
    return Rewrite(
        handed_over(calls, rows, bursts, bursts % count, lead=_BATCHES_AHEAD * count),
        rows,
        f"{counted(len(first), 'burst')} of reading, of {format_value(reading, 's')} each, alternate with "
        f"{format_value(float(pause), 's')} of computation.",
        f"Read the next batches while this one is computed, in {counted(count, 'worker')}. "
        f"In PyTorch, that is DataLoader(num_workers={count}, prefetch_factor={_BATCHES_AHEAD}).",
    )


REMEDY = Remedy("no_prefetch", rewrite, quotes_trace=False)

"""Bursts of output between computation: write each while the next is computed."""

import numpy as np

from longpole._base.units import format_value
from longpole._features.diagnose.background import handed_over, repeated_bursts
from longpole._features.diagnose.calls import Calls, Op, sums
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced, requests
from longpole._inputs.darshan.counters import READ, WRITE, Counters

_FEWEST_BURSTS = 3
_LEAST_COMPUTING = 0.05
_ADVICE = (
    "Copy each burst to a buffer, and write it in a thread while the job computes. Some libraries do that: "
    "MPI with MPI_File_iwrite_at_all, HDF5 with its asynchronous VOL, and PyTorch with async_save."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    is_large = sums(calls.file[calls.is_data], calls.bytes[calls.is_data], len(calls.paths)) >= BUFFER / 4
    rows = calls.rows_of(is_large & ~calls.files_of(calls.op == Op.READ) & ~calls.is_indirect)
    # A thread that mostly waits for work is such a writer already.
    tasks, computing = calls.task[rows], sums(calls.task, calls.compute)
    is_thread = np.array([task.process != number for number, task in enumerate(calls.tasks)])
    waiting = sums(calls.task, calls.seconds * (calls.op == Op.BLOCKED)) * is_thread
    writing = sums(tasks, calls.seconds[rows], len(computing))
    rows = rows[(computing > np.maximum(_LEAST_COMPUTING * writing, waiting))[tasks]]
    rows, bursts = repeated_bursts(calls, rows, _FEWEST_BURSTS)
    if not len(rows):
        return None
    output = requests("burst", bursts[-1] + 1, calls.bytes[rows].sum(), calls.seconds[rows].sum())
    after = handed_over(calls, rows, bursts, np.zeros_like(bursts), lag=1)
    return Rewrite(after, rows, f"{output} to write, while their tasks computed nothing.", _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    """The time between the first and the last write that is not I/O may be computation."""
    records = np.flatnonzero((log.bytes[WRITE] >= BUFFER * log.sharers) & (log.bytes[READ] == 0))
    if not len(records) or log.requests[WRITE, records].sum() < _FEWEST_BURSTS * log.ranks:
        return None
    span = log.last[WRITE, records].max() - log.first[WRITE, records].min()
    writing = log.seconds_by_rank((log.seconds - reduced(log, WRITE, records, 0.0))[WRITE]).max()
    if (pauses := span - log.io_seconds) < span / 2 or not writing:
        return None
    left = 1 if prices.is_cautious else max(1 - pauses / writing, 1 / _FEWEST_BURSTS)
    return Reduction(
        reduced(log, WRITE, records, log.seconds[WRITE, records] * left),
        f"The busiest rank wrote for {format_value(writing, 's')}, spread over {format_value(span, 's')}.",
        _ADVICE,
    )


REMEDY = Remedy("blocking_checkpoints", rewrite, reduce, uses_prices=False)

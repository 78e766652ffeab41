"""Aggregators that move a stripe or a buffer of 1 MiB at a time: make those larger."""

import numpy as np

from longpole._features.diagnose.calls import sums
from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, logged, reduced
from longpole._inputs.darshan.counters import DATA, Counters

_LARGER = 4 * BUFFER
_ADVICE = (
    f"Set the hints cb_buffer_size={_LARGER} and, before the file is made, striping_unit={_LARGER}. "
    f"On Lustre an aggregator moves one stripe at a time, so lfs setstripe -S {_LARGER >> 20}M does the same."
)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    moved, count = log.bytes.sum(axis=0), log.requests.sum(axis=0)
    # A request cannot hold more than the collective call that it serves.
    rounds = sums(log.mpiio.file, log.collective_calls / log.ranks, len(log.paths))[log.file]
    aggregators = np.where(log.rank < 0, moved / np.maximum(log.slowest_bytes, moved / log.ranks + 1), 1)
    after = np.maximum(moved / _LARGER, rounds * aggregators)
    records = np.flatnonzero(
        log.is_collective & (count >= FEWEST) & (moved <= count * BUFFER) & (2 * after < count)
    )
    if not len(records):
        return None
    sizes = moved[records]
    seconds = prices.scaled(log.seconds[DATA, records], (count[records], after[records]), (sizes, sizes))
    message = f"{logged('request', log, DATA, records)}, as pieces of larger collective calls."
    return Reduction(reduced(log, DATA, records, seconds), message, _ADVICE)


REMEDY = Remedy("small_collective_buffers", None, reduce)

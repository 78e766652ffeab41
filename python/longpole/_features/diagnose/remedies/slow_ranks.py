"""Ranks that move as much as others and take far longer, for no cause that another remedy names."""

import numpy as np

from longpole._base.units import format_size, format_value
from longpole._base.wording import counted
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, reduced
from longpole._inputs.darshan.counters import DATA, Counters

_UNEVEN = 1.3
_ADVICE = (
    "Look for a slow host or target: log the job with DXT_ENABLE_IO_TRACE=1 and give the log to longpole "
    "blame, or run longpole check DIR from those hosts. If the storage was saturated, the quick ranks only "
    "went first, and there is nothing to gain."
)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    # Ranks that aggregate for the others are meant to be busier.
    seconds = log.seconds_by_rank(log.seconds[DATA].sum(axis=0) * ~log.is_collective)
    moved, slowest = log.bytes_by_rank(~log.is_collective).sum(axis=0), seconds.argmax()
    is_like = _UNEVEN * moved > moved[slowest]
    if not is_like.any() or seconds[slowest] <= _UNEVEN * (mean := seconds[is_like].mean()):
        return None
    # The storage has room only once fewer ranks are left than it serves at once.
    even = np.sort(seconds[is_like])[-prices.streams :].mean()
    factors = (even / np.maximum(seconds, even))[log.busiest_rank]
    records = np.flatnonzero(~log.is_collective & (factors < 1))
    message = (
        f"rank{slowest} took {format_value(seconds[slowest], 's')} to move {format_size(moved[slowest])}. "
        f"The mean of the {counted(is_like.sum(), 'rank')} that moved as much was {format_value(mean, 's')}."
    )
    return Reduction(
        reduced(log, DATA, records, log.seconds[DATA, records] * factors[records]), message, _ADVICE
    )


REMEDY = Remedy("slow_ranks", None, reduce, takes_the_rest=True)

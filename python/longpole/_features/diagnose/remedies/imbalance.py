"""Some ranks move far more than others: even it out."""

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import format_size
from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced
from longpole._inputs.darshan.counters import DATA, Counters

_UNEVEN, _NEARLY_ALL = 1.3, 0.9
_ADVICE = "Divide the data evenly among the ranks, or let collective MPI-IO or a pool of I/O ranks move it."


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    names, ranks = calls.ranks
    rows = np.flatnonzero(calls.is_data & (ranks >= 0)[calls.task])
    owners, moved = ranks[calls.task[rows]], calls.bytes_by_rank
    if (factors := _evening(moved)) is None or calls.bytes[rows].sum(dtype=float) < _NEARLY_ALL * moved.sum():
        return None
    sizes = np.ceil(calls.bytes[rows] * factors[owners])
    # Storage that is saturated takes as long whoever asks.
    seconds = calls.seconds[rows] * (1 if prices.is_cautious else factors[owners])
    after = calls.changed(rows, bytes=sizes, seconds=seconds)
    return Rewrite(after, rows[factors[owners] < 1], _message(names[moved.argmax()], moved), _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    # That few ranks aggregate for the others is meant.
    moved = log.bytes_by_rank(~log.is_collective).sum(axis=0)
    if (factors := _evening(moved)) is None:
        return None
    factors = np.maximum(factors[log.busiest_rank], 1 / prices.streams)
    records = np.flatnonzero(~log.is_collective & (factors <= 1))
    seconds = reduced(log, DATA, records, log.seconds[DATA, records] * factors[records])
    return Reduction(seconds, _message(f"rank{moved.argmax()}", moved), _ADVICE)


def _evening(moved: Floats) -> Floats | None:
    """By rank, the factor that gives it the mean. Ranks that move next to nothing take no part."""
    takes_part = moved > moved.max(initial=0) / 100
    if (
        not takes_part.any()
        or not _UNEVEN * moved[takes_part].mean() < moved.max() < _NEARLY_ALL * moved.sum()
    ):
        return None
    return np.where(takes_part, moved[takes_part].mean() / np.maximum(moved, 1), 1)


def _message(rank: str, moved: Floats) -> str:
    return (
        f"The median rank moved {format_size(np.median(moved))}, and {rank} moved {format_size(moved.max())}."
    )


REMEDY = Remedy("imbalance", rewrite, reduce)

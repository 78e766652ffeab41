"""One rank does everyone's I/O: let each do its own."""

import numpy as np

from longpole._base.units import format_size
from longpole._features.diagnose.background import handed_over, phases
from longpole._features.diagnose.calls import Calls, sums
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced
from longpole._inputs.darshan.counters import DATA, Counters

_NEARLY_ALL = 0.9
_LEAST_BYTES = BUFFER
_ADVICE = (
    "Let each rank move its own part, in a file of its own or with MPI-IO. In LAMMPS, put % in the file's "
    "name. If the calls are collective already, raise the hint cb_nodes to the number of nodes."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    names, ranks = calls.ranks
    rows = np.flatnonzero(calls.is_data & (ranks >= 0)[calls.task])
    moved = sums(ranks[calls.task[rows]], calls.bytes[rows], len(names))
    if len(names) < 2 or moved.max() < max(_NEARLY_ALL * calls.bytes_by_rank.sum(), _LEAST_BYTES):
        return None
    rows, count = rows[ranks[calls.task[rows]] == moved.argmax()], min(len(names), prices.streams)
    # Each rank takes an equal stretch of a burst. A request that outweighs its share is cut into pieces.
    bursts, sizes = phases(calls, rows), calls.bytes[rows]
    shares = sizes / sums(bursts, sizes)[bursts]
    pieces = np.where((shares * count > 1.5) & (sizes > count), np.round(shares * count), 1).astype(np.int64)
    source, each = np.repeat(np.arange(len(rows)), pieces), sizes // pieces
    place = np.arange(len(source)) - (np.cumsum(pieces) - pieces)[source]
    seconds, bursts = prices.scaled(calls.seconds[rows], (1, 1), (sizes, each))[source], bursts[source]
    totals = sums(bursts, seconds)
    middles = np.cumsum(seconds) - seconds / 2 - (np.cumsum(totals) - totals)[bursts]
    threads = np.minimum(middles / np.maximum(totals, 1e-12)[bursts] * count, count - 1).astype(np.int64)
    offsets = calls.offset[rows[source]] + place * each[source]
    after = handed_over(
        calls, rows[source], bursts, threads, bytes=each[source], offset=offsets, seconds=seconds
    )
    return Rewrite(
        after, rows, _message(names[moved.argmax()], moved.max(), moved.sum(), len(names)), _ADVICE
    )


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    moved = log.bytes_by_rank().sum(axis=0)
    if log.ranks < 2 or moved.max() < max(_NEARLY_ALL * moved.sum(), _LEAST_BYTES):
        return None
    rank = int(moved.argmax())
    records = np.flatnonzero(log.busiest_rank == rank)
    # A shared file serves no more ranks at once than it has stripes.
    stripes = np.where((log.stripe_count > 0) & (log.users > 1), log.stripe_count, log.ranks)[records]
    seconds = log.seconds[DATA, records] / np.minimum(stripes, min(log.ranks, prices.streams))
    is_large = log.bytes[:, records] >= _LEAST_BYTES
    seconds = np.where(is_large, seconds, log.seconds[DATA, records])
    if not (seconds < log.seconds[DATA, records]).any() and not prices.is_cautious:
        return None
    message = _message(f"rank{rank}", moved.max(), moved.sum(), log.ranks)
    return Reduction(reduced(log, DATA, records, seconds), message, _ADVICE)


def _message(rank: str, own: float, total: float, ranks: int) -> str:
    return f"Of {ranks:,} ranks, {rank} alone moved {format_size(own)} of the job's {format_size(total)}."


REMEDY = Remedy("one_rank_io", rewrite, reduce)

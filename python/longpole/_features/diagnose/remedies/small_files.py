"""Many small files: pack them into one."""

import numpy as np

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Integers, Mask, Op, numbered, starts, sums
from longpole._features.diagnose.merging import buffered, merged
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced, requests
from longpole._inputs.darshan.counters import DATA, META, Counters

_Numbers = Integers | Floats

_FEWEST = 32
_OUTLIER = 20
_ADVICE = (
    "Pack them into a few large files, such as tar or WebDataset shards, HDF5 or a SquashFS image, and go "
    "through those in order. Or copy such an archive to the node's own disk and unpack it there."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    data = calls.on_files(Op.READ, Op.WRITE, Op.INDIRECT_READ, Op.INDIRECT_WRITE)
    sizes = np.zeros(len(calls.paths), np.int64)
    np.maximum.at(sizes, calls.file[data], calls.offset[data] + calls.bytes[data])
    counts = (np.bincount(calls.file[rows], minlength=len(sizes)) for rows in (data, calls.op == Op.SYNC))
    is_used = (sizes > 0) & calls.files_of(calls.op == Op.OPEN) & ~calls.files_of(calls.op == Op.REAP)
    is_small = _is_member(is_used, sizes, *counts)
    visits = data[starts(calls.uses(data))]
    has_many = sums(calls.task[visits], is_small[calls.file[visits]], len(calls.tasks)) >= _FEWEST
    rows = calls.rows_of(is_small)
    rows = rows[has_many[calls.task[rows]] & (calls.op[rows] != Op.MISSING)]
    if not len(rows):
        return None

    # Each task reads one archive and writes another, which take the place of its first files.
    calls = calls.made_direct(rows)
    data = rows[calls.is_data[rows]]
    data = data[np.lexsort((calls.op[data], calls.task[data]))]
    archives = numbered(calls.task[data], calls.op[data])
    first, before = starts(archives)[archives], np.cumsum(calls.bytes[data]) - calls.bytes[data]
    packed = calls.without(rows[~calls.is_data[rows]]).changed(
        data, file=calls.file[data[first]], handle=calls.handle[data[first]], offset=before - before[first]
    )
    after = merged(packed, data, buffered(calls, data, archives), prices)
    files = np.unique(calls.file[rows])
    return Rewrite(after, rows, _message(len(files), sizes[files].sum(), calls.seconds[rows].sum()), _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    sizes = log.extent.max(axis=0, initial=0)
    counts = log.requests.sum(axis=0) / log.sharers, log.syncs / log.sharers
    records = np.flatnonzero(_is_member(log.bytes.sum(axis=0) > 0, sizes, *counts))
    ranks = log.rank[records] + 1
    records = records[np.bincount(ranks)[ranks] >= _FEWEST]
    if not len(records):
        return None
    moved = log.bytes[:, records]
    data = prices.scaled(
        log.seconds[DATA, records], (log.requests[:, records], moved / BUFFER), (moved, moved)
    )
    seconds = reduced(log, DATA, records, data)
    # What is far slower for one file than for the others has another cause.
    seconds[META, records] -= np.minimum(seconds[META, records], _OUTLIER * np.median(seconds[META, records]))
    taken = (log.seconds - seconds)[META].sum() + log.seconds[DATA, records].sum()
    return Reduction(seconds, _message(len(records), sizes[records].sum(), taken), _ADVICE)


def _is_member(is_used: Mask, sizes: _Numbers, requests: _Numbers, syncs: _Numbers) -> Mask:
    """A journal, a database or a log may be small too, but is used again and again, and cannot be packed."""
    is_small: Mask = is_used & (sizes <= BUFFER // 2) & (syncs < 2)
    if is_small.any():
        is_small &= requests <= _OUTLIER * np.median(requests[is_small])
    return is_small


def _message(count: int, size: float, seconds: float) -> str:
    return f"{requests('file', count, size, seconds)} to find, open, move and close."


REMEDY = Remedy("small_files", rewrite, reduce)

"""For remedies that make one request of many."""

import numpy as np

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Integers, Mask, Op, ends, numbered, starts, sums
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._inputs.darshan.counters import READ, WRITE, Counters

FEWEST = 16
"""Fewer requests are no pattern."""
SMALL = BUFFER // 2


def small(calls: Calls, op: Op) -> tuple[Integers, Integers]:
    """The small requests in the order of ``by_file``, and for each the stretch within which it may be merged.

    Writes cannot wait past a sync, a close, a lock or a read of their file.
    """
    rows = calls.by_file
    ops = calls.op[rows]
    barriers = np.cumsum((ops != op) & (ops != Op.LOOKUP))
    kept = (ops == op) & (calls.bytes[rows] <= SMALL)
    rows = rows[kept]
    return rows, numbered(calls.uses(rows), barriers[kept])


def gaps(calls: Calls, rows: Integers) -> Integers:
    """How far each request begins from the end of the one before."""
    offsets = calls.offset[rows]
    found: Integers = offsets - np.r_[0, (offsets + calls.bytes[rows])[:-1]]
    return found


def buffered(calls: Calls, rows: Integers, runs: Integers) -> Integers:
    """Cuts each run into groups that fill a buffer."""
    before = np.cumsum(calls.bytes[rows]) - calls.bytes[rows]
    return numbered(runs, (before - before[starts(runs)][runs]) // BUFFER)


def in_company(rows: Integers, groups: Integers, wanted: Mask | None = None) -> tuple[Integers, Integers]:
    """Only the groups of several rows, and of those only the ``wanted``."""
    kept = (np.bincount(groups) > 1) & (True if wanted is None else wanted)
    return rows[kept[groups]], numbered(groups[kept[groups]])


def merged(
    calls: Calls, rows: Integers, groups: Integers, prices: Prices, sizes: Floats | None = None
) -> Calls:
    """Each group becomes one request, of its bytes or of ``sizes``: the first read, or the last write."""
    first, counts, moved = starts(groups), np.bincount(groups), sums(groups, calls.bytes[rows])
    sizes = moved if sizes is None else sizes
    # Where the cache serves most requests, the others wait for its own large transfers, and those stay.
    seconds, files = calls.seconds[rows], calls.file[rows]
    is_hit = calls.is_from_memory[rows]
    stays = (2 * sums(files, is_hit) > np.bincount(files))[files] & ~is_hit
    times = prices.scaled(sums(groups, seconds * ~stays), (counts, 1), (moved, sizes))
    times += sums(groups, seconds * stays)
    ops = calls.op[rows[first]]
    keepers = np.where(ops == Op.READ, rows[first], np.maximum.reduceat(rows, first))
    offsets = np.minimum.reduceat(calls.offset[rows], first)
    return calls.without(rows).changed(keepers, op=ops, bytes=sizes, offset=offsets, seconds=times)


def consecutive(calls: Calls, op: Op) -> tuple[Integers, Integers]:
    """The small requests that follow on from each other, in groups that fill a buffer."""
    rows, stretches = small(calls, op)
    return in_company(rows, buffered(calls, rows, numbered(stretches, np.cumsum(gaps(calls, rows) != 0))))


def scattered(calls: Calls, op: Op) -> tuple[Integers, Integers, Mask]:
    """As ``small``, for the files on which a task mostly jumps. Also whether it keeps to one stride."""
    rows, stretches = small(calls, op)
    # One that follows on from a large request is no jump.
    every = calls.on_files(op)
    uses, jumps = calls.uses(rows), gaps(calls, every)[calls.bytes[every] <= SMALL]
    counts = np.bincount(uses)
    is_strided = 2 * sums(uses, np.diff(jumps, prepend=0) == 0) > counts
    kept = ((2 * sums(uses, jumps != 0) > counts) & (counts >= FEWEST))[uses]
    return rows[kept], stretches[kept], is_strided[uses[kept]]


def by_blocks(calls: Calls, prices: Prices, strided: bool) -> tuple[Calls, Integers]:
    """Scattered requests, merged within each block of their file wherever that is quicker, and their rows.

    A read fetches the holes too. A write cannot, so its block must be full.
    """
    changed, is_contended = [], calls.is_shared & calls.is_written
    for op in (Op.READ, Op.WRITE):
        rows, stretches, is_strided = scattered(calls, op)
        kept = (is_strided == strided) & ~is_contended[calls.file[rows]]
        if not kept.any():
            continue
        rows, stretches = rows[kept], stretches[kept]
        blocks = calls.offset[rows] // BUFFER
        order = np.lexsort((blocks, stretches))
        rows, groups = rows[order], numbered(stretches[order], blocks[order])
        offsets, moved, first = calls.offset[rows], sums(groups, calls.bytes[rows]), starts(groups)
        spans = np.maximum.reduceat(offsets + calls.bytes[rows], first) - np.minimum.reduceat(offsets, first)
        counts = ends(groups) - first + 1
        pays = spans - moved < ((counts - 1) * prices.half_size if op == Op.READ else 1)
        rows, groups = in_company(rows, groups, pays)
        if len(rows):
            calls = merged(calls, rows, groups, prices, spans[pays & (counts > 1)].astype(float))
            changed.append(rows)
    return calls, np.concatenate([np.empty(0, np.int64), *changed])


def fewer_requests(
    log: Counters, side: int, joined: Floats, prices: Prices, sizes: Floats | None = None
) -> tuple[Integers, Floats]:
    """A log's records in which ``joined`` requests can join the one before, and their times if they do."""
    before, moved = log.requests[side], log.bytes[side]
    sizes = moved if sizes is None else sizes
    unmergeable = [before - joined, before - log.small[side], log.opens, log.syncs * (side == WRITE)]
    after = np.maximum.reduce([sizes / BUFFER, *unmergeable])
    seconds = prices.scaled(log.seconds[side], (before, after), (moved, sizes))
    records = np.flatnonzero((before >= FEWEST) & (after < 0.75 * before) & (seconds < log.seconds[side]))
    return records, seconds[records]


def logged_by_blocks(log: Counters, jumps: Floats, prices: Prices) -> tuple[Floats, Integers]:
    """``by_blocks`` for a log, where so many reads and writes jump: the new times, and the records."""
    seconds, changed = log.seconds.copy(), []
    is_own = (log.users == 1) | (log.bytes[WRITE] == 0)
    for side in (READ, WRITE):
        span = log.extent[side] * np.where(log.rank < 0, log.users, 1)
        able = is_own & ~log.is_collective & (2 * jumps[side] > log.requests[side])
        able &= (log.bytes[side] < 2 * span) & ((log.bytes[side] >= span) | (side == READ))
        records, times = fewer_requests(log, side, log.requests[side] * able, prices, span)
        seconds[side, records] = times
        changed.append(records)
    return seconds, np.union1d(*changed)

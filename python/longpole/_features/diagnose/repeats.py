"""For remedies that drop requests for bytes that are moved anyway."""

import numpy as np

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Integers, Op, ends, numbered, starts
from longpole._inputs.darshan.counters import WRITE, Counters


def repeats(calls: Calls, op: Op) -> Integers:
    """Reads after a task's first of the same range, or writes before its last.

    Reads count only in files that nobody writes, and writes only between calls that could show them.
    """
    rows = calls.by_file
    ops = calls.op[rows]
    if op == Op.READ:
        kept, stretches = (ops == op) & ~calls.is_written[calls.file[rows]], calls.uses(rows)
    else:
        kept = (ops == op) & ~(calls.is_shared | calls.is_indirect)[calls.file[rows]]
        stretches = numbered(calls.uses(rows), np.cumsum((ops != op) & (ops != Op.LOOKUP)))
    rows, stretches = rows[kept], stretches[kept]
    keys = calls.bytes[rows], calls.offset[rows], stretches
    order = np.lexsort(keys)
    ranges = numbered(*(key[order] for key in keys))
    return np.delete(rows[order], starts(ranges) if op == Op.READ else ends(ranges))


def logged_repeats(log: Counters, side: int) -> tuple[Integers, Floats]:
    """A log's records that moved each byte of their range at least twice, and how often."""
    times = log.bytes[side] / np.maximum(log.extent[side] * log.sharers, 1)
    # Each open may have begun a new version, and a terminal has no offsets.
    times /= np.maximum(log.opens / log.sharers, 1) if side == WRITE else 1
    records = np.flatnonzero(
        (times >= 2) & ((log.extent[side] > 1) | (side != WRITE)) & (log.bytes[1 - side] == 0)
    )
    return records, times[records]

"""Many syncs of one file: keep the last."""

import os

import numpy as np

from longpole._base.units import format_size
from longpole._base.wording import counted
from longpole._features.diagnose.calls import Calls, Integers, Op, ends, numbered, sums
from longpole._features.diagnose.prices import MEMORY_BYTES_PER_SECOND, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._inputs.darshan.counters import WRITE, Counters

_FEWEST = 4
_ADVICE = (
    "Sync once, when the file is complete, or once for a batch of records, and do not open it with O_SYNC or "
    "O_DSYNC. A crash then loses what came after the last sync. In SQLite, commit many rows at once, or for "
    "scratch data set PRAGMA synchronous=OFF."
)


def rewrite(given: Calls, prices: Prices) -> Rewrite | None:
    calls, source = _with_explicit_syncs(given)
    rows = calls.on_files(Op.WRITE, Op.INDIRECT_WRITE, Op.SYNC)
    uses, is_sync = calls.uses(rows), calls.op[rows] == Op.SYNC
    counts, written = sums(uses, is_sync), sums(uses, calls.bytes[rows])
    many = counts >= _FEWEST
    rows, groups = rows[is_sync & many[uses]], numbered(uses[is_sync & many[uses]])
    if not len(rows):
        return None
    # The last one has everything left to write.
    seconds = prices.scaled(
        sums(groups, calls.seconds[rows]), (counts[many], 1), (written[many], written[many])
    )
    after = calls.without(rows).changed(rows[ends(groups)], op=Op.SYNC, seconds=seconds)
    each = format_size(written[many].sum() / len(rows))
    message = f"{traced('sync', calls, rows)}, one for every {each} written."
    return Rewrite(after, source[rows], message, _ADVICE)


def _with_explicit_syncs(calls: Calls) -> tuple[Calls, Integers]:
    """A write under O_SYNC or O_DSYNC becomes a plain one and a sync. Also returns each new row's old one."""
    writes = np.flatnonzero(calls.op == Op.WRITE)
    writes = writes[calls.has_flag(writes, os.O_SYNC)]
    source = np.insert(np.arange(len(calls.op)), writes, writes)
    if not len(writes):
        return calls, source
    copying = np.minimum(calls.bytes[writes] / MEMORY_BYTES_PER_SECOND, calls.seconds[writes])
    syncs, syncing = writes + np.arange(len(writes)) + 1, calls.seconds[writes] - copying
    opens = np.flatnonzero((calls.op == Op.OPEN) & np.isin(calls.handle, calls.handle[writes]))
    plain = calls.changed(opens, offset=calls.offset[opens] & ~os.O_SYNC).changed(writes, seconds=copying)
    return plain.taken(source).changed(syncs, op=Op.SYNC, bytes=0, compute=0, seconds=syncing), source


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    """Darshan counts a sync's time with the writes'."""
    records = np.flatnonzero(log.syncs >= _FEWEST * log.sharers)
    if not len(records):
        return None
    writes, syncs, moved = log.requests[WRITE, records], log.syncs[records], log.bytes[WRITE, records]
    counts = writes + syncs, writes + log.sharers[records]
    seconds = prices.scaled(log.seconds[WRITE, records], counts, (moved, moved))
    message = f"With {counted(syncs.sum(), 'sync')}, {logged('write', log, WRITE, records)}."
    return Reduction(reduced(log, WRITE, records, seconds), message, _ADVICE)


REMEDY = Remedy("needless_syncs", rewrite, reduce)

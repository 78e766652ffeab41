"""The few numbers from which the page draws a job's I/O."""

from dataclasses import dataclass

import numpy as np

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Integers, Op, sums
from longpole._inputs.darshan.counters import DATA, Counters
from longpole._inputs.darshan.records import SIZES

SIZE_LIMITS = (100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30)
"""Darshan's."""

_INTERVALS, _MOST_ROWS = 100, 64
_FILES, _MOST_POINTS = 3, 1500

_Offsets = dict[str, list[tuple[Floats, Integers]]]


@dataclass(frozen=True, eq=False)
class Overview:
    sizes: Floats
    """For reads and for writes, the requests up to each limit, and beyond the last."""
    rows: list[str]
    """Ranks or tasks. Of many, each stands for a group that begins with it."""
    shares: Floats
    """For each row and each interval of time, the share spent in I/O."""
    seconds: float
    offsets: _Offsets
    """For the costliest files, the starts and offsets of some reads and of some writes."""


def of_trace(calls: Calls) -> Overview:
    sides = [np.flatnonzero(calls.op == op) for op in (Op.READ, Op.WRITE)]
    sizes = [
        np.bincount(np.searchsorted(SIZE_LIMITS, calls.bytes[rows]), minlength=len(SIZES)) for rows in sides
    ]
    offsets = _offsets(calls.paths, calls.file, sides, calls.start, calls.seconds, calls.offset)

    rows, places = np.flatnonzero(calls.is_io), {name: place for place, name in enumerate(calls.ranks[0])}
    owners = np.zeros(len(calls.tasks), np.int64)
    for task in np.flatnonzero(np.bincount(calls.task[rows])):
        owners[task] = places.setdefault(calls.tasks[task].rank or calls.tasks[task].name, len(places))
    start, length, seconds = calls.start[rows], calls.seconds[rows], float(calls.start.max(initial=1e-9))
    grid = _grid(list(places), owners[calls.task[rows]], start, start + length, length, seconds)
    return Overview(np.array(sizes, float), *grid, seconds, offsets)


def of_log(log: Counters) -> Overview:
    """A record's time is spread evenly from its first request to its last."""
    names, grids = [f"rank{rank}" for rank in range(log.ranks)], []
    for kept, rows in ((log.rank >= 0, names), (log.rank < 0, ["all"])):
        first, last, busy = (
            column[:, kept].ravel() for column in (log.first, log.last, log.seconds[DATA] / log.sharers)
        )
        grids.append(_grid(rows, np.tile(log.rank[kept].clip(0), 2), first, last, busy, log.running_time))
    (rows, own), (_, shared) = grids
    calls = log.origin.trace("POSIX").calls
    ids, files = np.unique(calls["id"], return_inverse=True)
    paths, seconds = [log.origin.paths.get(each, "") for each in ids.tolist()], calls["end"] - calls["start"]
    sides = [np.flatnonzero(calls["is_write"] == is_write) for is_write in (False, True)]
    offsets = _offsets(paths, files, sides, calls["start"], seconds, calls["offset"])
    return Overview(log.sizes.sum(axis=2), rows, np.minimum(own + shared, 1), log.running_time, offsets)


def _offsets(
    paths: list[str],
    files: Integers,
    sides: list[Integers],
    starts: Floats,
    seconds: Floats,
    offsets: Integers,
) -> _Offsets:
    """``sides`` has the rows of the reads and of the writes."""
    costs, found = sums(files[data := np.concatenate(sides)], seconds[data]), {}
    for file in np.argsort(-costs)[: min(_FILES, np.count_nonzero(costs))]:
        own = (rows[files[rows] == file] for rows in sides)
        shown = (rows[:: len(rows) // _MOST_POINTS + 1] for rows in own)
        found[paths[file]] = [(starts[rows], offsets[rows]) for rows in shown]
    return found


def _grid(
    names: list[str], owners: Integers, starts: Floats, ends: Floats, busy: Floats, seconds: float
) -> tuple[list[str], Floats]:
    group, width = len(names) // (_MOST_ROWS + 1) + 1, _INTERVALS + 1
    rows, step = names[::group], seconds / _INTERVALS
    first, last = (np.clip(times / step, 0, _INTERVALS - 1e-6) for times in (starts, ends))
    last = np.maximum(last, first + 1e-7)
    rate = busy / (last - first) / step
    # The rate rises at a start and falls at an end, and each change is divided between two intervals.
    changes = np.zeros(len(rows) * width)
    for times, sign in ((first, 1), (last, -1)):
        cells, late = owners // group * width + times.astype(np.int64), times % 1
        changes += sums(cells, sign * rate * (1 - late), len(changes)) + sums(
            cells + 1, sign * rate * late, len(changes)
        )
    members = np.minimum(len(names) - group * np.arange(len(rows)), group)[:, None]
    return rows, (np.cumsum(changes.reshape(len(rows), width), axis=1)[:, :-1] / members).clip(0, 1)

"""The few numbers from which the page draws a job's I/O."""

from dataclasses import dataclass, field

import numpy as np

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Integers, Op, sums
from longpole._inputs.darshan.counters import DATA, Counters
from longpole._inputs.darshan.records import SIZES

SIZE_LIMITS = (100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30)
"""Darshan's."""

_INTERVALS, _MOST_ROWS = 100, 64
_FILES, _MOST_POINTS = 3, 1500


@dataclass(frozen=True, eq=False)
class Overview:
    sizes: Floats
    """For reads and for writes, the requests up to each limit, and beyond the last."""
    rows: list[str]
    """Ranks or tasks. Of many, each stands for a group that begins with it."""
    shares: Floats
    """For each row and each interval of time, the share spent in I/O."""
    seconds: float
    offsets: dict[str, list[tuple[Floats, Integers]]] = field(default_factory=dict)
    """For the costliest files, the starts and offsets of some reads and of some writes."""


def of_trace(calls: Calls) -> Overview:
    sides = [np.flatnonzero(calls.op == op) for op in (Op.READ, Op.WRITE)]
    sizes = [
        np.bincount(np.searchsorted(SIZE_LIMITS, calls.bytes[rows]), minlength=len(SIZES)) for rows in sides
    ]
    costs = sums(calls.file[calls.is_data], calls.seconds[calls.is_data])
    offsets = {}
    for file in np.argsort(-costs)[: min(_FILES, np.count_nonzero(costs))]:
        own = [rows[calls.file[rows] == file] for rows in sides]
        own = [rows[:: len(rows) // _MOST_POINTS + 1] for rows in own]
        offsets[calls.paths[file]] = [(calls.start[rows], calls.offset[rows]) for rows in own]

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
    return Overview(log.sizes.sum(axis=2), rows, np.minimum(own + shared, 1), log.running_time)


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

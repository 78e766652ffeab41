"""For remedies that hand calls to other threads."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Integers, Op, ends, numbered, starts

_SHORTEST_PAUSE = 1e-3
_Columns = dict[str, NDArray[Any]]


def phases(calls: Calls, rows: Integers) -> Integers:
    """Numbers the bursts of these rows, which are in the table's order. A task's usual pause ends a burst."""
    pauses = np.diff(np.cumsum(calls.compute + calls.seconds * ~calls.is_io)[rows], prepend=0)
    first = starts(numbered(calls.task[rows]))
    pauses[first] = 0
    long = np.sort(pauses[pauses > _SHORTEST_PAUSE])
    # Each task may have one that is far longer, such as its start-up.
    usual = long[: -len(first)] if len(long) > 3 * len(first) else long
    least = usual[np.searchsorted(np.cumsum(usual), usual.sum() / 2)] / 4 if len(usual) else np.inf
    return numbered(calls.task[rows], np.cumsum(pauses > max(least, _SHORTEST_PAUSE)))


def repeated_bursts(calls: Calls, rows: Integers, fewest: int) -> tuple[Integers, Integers]:
    """The rows of the tasks that have at least so many bursts, and the number of each row's burst."""
    bursts = phases(calls, rows)
    counts = np.bincount(calls.task[rows[starts(bursts)]], minlength=len(calls.tasks))
    kept = (counts >= fewest)[calls.task[rows]]
    return rows[kept], numbered(bursts[kept])


def handed_over(
    calls: Calls,
    rows: Integers,
    batches: Integers,
    threads: Integers,
    lead: int = 0,
    lag: int = 0,
    **changes: NDArray[Any],
) -> Calls:
    """Moves each row to the new thread of its task that ``threads`` numbers, with ``changes`` to its columns.

    A batch may begin when its task reaches the one ``lead`` before it. The task waits for it ``lag`` batches
    later, or after its last computation if there are no more.
    """
    owners = calls.task[rows[starts(batches)]]
    own = numbered(owners)
    numbers, first, last = np.arange(len(owners)), starts(own)[own], ends(own)[own]
    places = rows[starts(batches) if lead else ends(batches)]
    finish = np.searchsorted(calls.task, owners, "right") - 1
    begin_at = places[np.maximum(numbers - lead, first)]
    wait_at = np.where(numbers + lag > last, finish, places[np.minimum(numbers + lag, last)])
    wait_place = wait_at + np.where((numbers + lag <= last) & (lag > 0), 0.3, 0.5)
    moved = {name: column[rows] for name, column in calls.columns.items()} | changes
    moved["compute"] = np.zeros(len(rows))
    return in_threads(calls.without(rows), moved, batches, threads, begin_at, wait_place)


def in_threads(
    calls: Calls,
    moved: _Columns,
    batches: Integers,
    threads: Integers,
    begin_at: Integers,
    wait_place: Floats,
) -> Calls:
    """Adds the ``moved`` rows, each with its batch and thread, as new threads of their batches' tasks.

    A batch's task lets it begin after the row ``begin_at``, and waits for it at ``wait_place``. Fractions
    place new rows among the old, and such a signal is at 0.4.
    """
    owners = calls.task[begin_at]
    begun = calls.file[calls.op >= Op.SIGNAL].max(initial=0) + 1 + 2 * np.arange(len(owners))
    done = begun + 1

    order = np.lexsort((threads, owners[batches]))
    moved, batches = {name: column[order] for name, column in moved.items()}, batches[order]
    lanes = numbered(owners[batches], threads[order])
    moved["task"] = len(calls.tasks) + lanes
    parts = numbered(lanes, batches)
    heads, tails = starts(parts), ends(parts)

    size, kept, places = len(calls.op), calls.columns, np.arange(len(batches))
    blocks = [
        (np.arange(size), kept),
        (begin_at + 0.4, _gates(kept, begin_at, Op.SIGNAL, begun)),
        (wait_place, _gates(kept, wait_place.astype(np.int64), Op.WAIT, done)),
        (size + places, moved),
        (size + heads - 0.25, _gates(moved, heads, Op.WAIT, begun[batches[heads]])),
        (size + tails + 0.25, _gates(moved, tails, Op.SIGNAL, done[batches[tails]])),
    ]
    order = np.argsort(np.concatenate([place for place, _ in blocks]), kind="stable")
    columns: dict[str, Any] = {
        name: np.concatenate([block[name] for _, block in blocks]).astype(old.dtype)[order]
        for name, old in kept.items()
    }
    traced = len(calls.tables.tasks)
    parents = owners[batches[starts(lanes)]].tolist()
    parents = [task if task < traced else calls.parents[task - traced] for task in parents]
    return replace(calls, parents=(*calls.parents, *parents), **columns)


def _gates(columns: _Columns, beside: Integers, op: Op, gates: Integers) -> _Columns:
    rows = {name: column[beside] for name, column in columns.items()}
    nothing = np.zeros(len(beside))
    return rows | {
        "op": nothing + op,
        "file": gates,
        "compute": nothing,
        "seconds": nothing,
        "bytes": nothing,
    }

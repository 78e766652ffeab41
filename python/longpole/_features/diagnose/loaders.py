"""Workers that read for a task, which waits for them by means that the trace does not name.

The trace has no dependency there, so the task's waits are taken to shrink by what a worker saves.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from longpole._features.diagnose.calls import Calls, Integers, Op, sums

_LEAST_WAITING = 0.05


@dataclass(frozen=True)
class Loader:
    consumer: int
    workers: list[int]
    waits: Integers
    """The consumer's rows of waiting while the workers read, but for its first, which fills the queue."""
    span: float
    """The time in which some worker was between its first and its last read."""
    at_once: float
    """How many were, on average."""


def find_loaders(calls: Calls) -> list[Loader]:
    reads, blocked = np.flatnonzero(calls.op == Op.READ), np.flatnonzero(calls.op == Op.BLOCKED)
    read = sums(calls.task[reads], calls.seconds[reads], len(calls.tasks))
    numbers = {task.name: number for number, task in enumerate(calls.tables.tasks)}
    children = defaultdict(list)
    for name, number in numbers.items():
        if read[number] and (parent := numbers.get(name.rpartition(".")[0])) is not None:
            children[parent].append(number)
    readers, waiters, loaders = calls.task[reads], calls.task[blocked], []
    for consumer, workers in children.items():
        first, last = (
            reads[np.searchsorted(readers, workers)],
            reads[np.searchsorted(readers, workers, "right") - 1],
        )
        order = np.argsort(calls.start[first])
        begins, finishes = calls.start[first][order], (calls.start[last] + calls.seconds[last])[order]
        reach = np.maximum.accumulate(finishes)
        span = float((reach - np.maximum(begins, np.r_[0, reach[:-1]])).sum())
        waits = blocked[slice(*np.searchsorted(waiters, [consumer, consumer + 1]))]
        latest = np.searchsorted(begins, calls.start[waits] + calls.seconds[waits]) - 1
        waits = waits[(latest >= 0) & (calls.start[waits] < reach[latest])][1:]
        if calls.seconds[waits].sum() > _LEAST_WAITING * span > 0:
            loaders.append(Loader(consumer, workers, waits, span, float((finishes - begins).sum()) / span))
    return loaders


def busy_seconds(calls: Calls) -> np.ndarray:
    """By task."""
    return sums(calls.task, calls.compute + calls.seconds * calls.is_io, len(calls.tasks))


def _idling(calls: Calls, loader: Loader) -> Integers:
    """The waits of the workers and of their queues' threads, which only follow the consumer."""
    prefix = f"{calls.tasks[loader.consumer].name}."
    is_helper = np.array([task.name.startswith(prefix) for task in calls.tasks])
    is_helper[calls.task[calls.is_data]] = False
    is_helper[loader.workers] = True
    return np.flatnonzero(is_helper[calls.task] & (calls.op == Op.BLOCKED))


def released(before: Calls, after: Calls, loaders: list[Loader]) -> Calls:
    """``after``, with each consumer waiting less by what its workers have saved."""
    if not loaders:
        return after
    saved = busy_seconds(before) - busy_seconds(after)[: len(before.tasks)]
    factors = np.ones(len(before.op))
    for loader in loaders:
        each = saved[loader.workers].sum() / loader.at_once
        factors[loader.waits] = np.clip(1 - each / before.seconds[loader.waits].sum(), 0, 1)
        factors[_idling(before, loader)] = 0
    rows = np.flatnonzero(after.op == Op.BLOCKED)
    return after.changed(rows, seconds=after.seconds[rows] * factors[after.origin[rows]])

"""For remedies that change how workers feed a loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import format_value
from longpole._features.diagnose.background import in_threads
from longpole._features.diagnose.calls import Calls, Integers, Loader, Mask, Op, starts, sums
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Rewrite

MOST = 32
"""Workers, or batches ahead for each."""


@dataclass(frozen=True, eq=False)
class Loop:
    """Its batches stand in the order in which they were asked for."""

    consumer: int
    workers: int
    ahead: int
    """How many batches are usually asked for and have not arrived."""
    step: float
    """The loop's own time for a batch."""
    rows: Integers
    """Those in which the workers make the batches."""
    batches: Integers
    """By row."""
    spawns: Integers
    """The loop's rows that follow the start of a worker."""
    spawn_seconds: Floats
    """How long each of those starts held the loop up."""

    worker: Integers
    work: Floats
    request: Integers
    """The loop's row after which the batch was asked for."""
    arrival: Integers
    epoch: Integers
    """The first batch that was asked for after the workers had last run dry."""


class Change(NamedTuple):
    loop: Loop
    threads: Integers
    """By batch, who makes it."""
    ahead: int
    message: str
    advice: str
    added_workers: int = 0


def loops(calls: Calls, prices: Prices) -> Iterator[Loop]:
    if not calls.tables.loaders:
        return
    # A step's row is found by its origin, because another remedy may have added rows.
    origins = calls.origin[: np.searchsorted(calls.task, len(calls.tables.tasks))]
    firsts = origins[np.searchsorted(calls.task, np.arange(len(calls.tables.tasks)))]
    busy = calls.compute + calls.seconds * np.where(calls.is_io, prices.slowdown, calls.op == Op.BLOCKED)
    for loader in calls.tables.loaders:
        yield _loop(calls, loader, origins, firsts, busy)


def _loop(calls: Calls, loader: Loader, origins: Integers, firsts: Integers, busy: Floats) -> Loop:
    batches, last_ready, steps = sorted(loader.batches, key=lambda one: one.asked), dict[int, int](), []
    for batch in batches:
        steps.append((last_ready.get(batch.worker, batch.asking), batch.ready))
        last_ready[batch.worker] = batch.ready
    worker, asked = np.array([one.worker for one in batches]), np.array([one.asked for one in batches])
    after, ready = np.searchsorted(origins, firsts[worker] + np.array(steps).T)
    arrival = np.searchsorted(origins, firsts[loader.consumer] + np.array([one.arrival for one in batches]))
    counts = (ready - after).clip(0)
    numbers = np.repeat(np.arange(len(batches)), counts)
    rows = np.arange(counts.sum()) + (ready + 1 - np.cumsum(counts))[numbers]

    own = slice(*np.searchsorted(calls.task, [loader.consumer, loader.consumer + 1]))
    ends = np.maximum.accumulate(calls.start[own] + calls.seconds[own])
    request = own.start + (np.searchsorted(ends, asked + 1e-9) - 1).clip(0)
    request = np.minimum.accumulate(np.minimum(request, arrival - 1)[::-1])[::-1]
    places = np.arange(len(batches))
    under_way = places + 1 - np.searchsorted(np.sort(arrival), request, "right")
    ahead = max(int(np.quantile(under_way, 0.9, method="lower")), 1)
    # A start takes the loop no longer than it takes the new task to come to life.
    born = np.searchsorted(origins, firsts[np.unique(worker)])
    signals = own.start + np.flatnonzero(calls.op[own] == Op.SIGNAL)
    _, spawned, spawning = np.intersect1d(calls.file[born], calls.file[signals], return_indices=True)
    spawns = signals[spawning] + 1
    return Loop(
        consumer=loader.consumer,
        workers=loader.workers,
        ahead=ahead,
        step=max(busy[arrival.min() + 1 : arrival.max() + 1].sum() / (len(batches) - 1), 1e-9),
        rows=rows,
        batches=numbers,
        spawns=spawns,
        spawn_seconds=np.minimum(calls.compute[spawns], calls.compute[born[spawned] + 1]),
        worker=worker,
        work=sums(numbers, busy[rows], len(batches)),
        request=request,
        arrival=arrival,
        epoch=np.maximum.accumulate(places * (under_way == 1) * (ahead > 1)),
    )


def describe(calls: Calls, loop: Loop) -> str:
    work, step = (format_value(float(seconds), "s") for seconds in (loop.work.mean(), loop.step))
    return f"{calls.tasks[loop.consumer].name} uses a batch in {step}, and a worker makes one in {work}."


def changed(calls: Calls, changes: Sequence[Change]) -> Rewrite | None:
    """New threads make the batches. The traced workers stay to pass their messages, and take no time."""
    if not changes:
        return None
    parts, count, compute = [], 0, calls.compute.copy()
    for loop, threads, ahead, _, _, added_workers in changes:
        compute[loop.spawns] += loop.spawn_seconds * added_workers / loop.workers
        numbers = np.arange(len(loop.work))
        begin_at = loop.request[np.maximum(numbers - (ahead - loop.ahead), loop.epoch)]
        parts.append((loop.rows, loop.batches + count, threads[loop.batches], begin_at, loop.arrival))
        count += len(numbers)
    rows, batches, threads, begin_at, arrival = map(np.concatenate, zip(*parts, strict=True))
    # Files that pass between tasks, as a batch in shared memory does, keep their order.
    is_moved = calls.is_io[rows] | (calls.op[rows] == Op.BLOCKED)
    is_moved[calls.is_io[rows]] = ~_is_passed(calls)[calls.file[rows[calls.is_io[rows]]]]
    moved = {name: column[rows] for name, column in calls.columns.items()}
    moved["op"], moved["seconds"] = moved["op"] * is_moved, moved["seconds"] * is_moved
    kept = replace(calls, compute=compute).without(rows[is_moved]).changed(rows, compute=0)
    worst = max(changes, key=lambda change: change.loop.work.mean() / change.loop.step)
    after = in_threads(kept, moved, batches, threads, begin_at, arrival + 0.3)
    return Rewrite(after, rows[is_moved & calls.is_io[rows]], worst.message, worst.advice)


def _is_passed(calls: Calls) -> Mask:
    rows = calls.by_file
    users = np.bincount(calls.file[rows[starts(calls.uses(rows))]], minlength=len(calls.paths))
    return calls.is_written & (users > 1)

"""A Darshan DXT log as a trace. It has each rank's reads and writes, and its waiting within MPI-IO."""

from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import ArrayLike, NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted
from longpole._inputs.darshan.loading import load
from longpole._inputs.darshan.log import Log
from longpole._inputs.darshan.mpiio import CLOCK_ERROR, Wait, account_for
from longpole._inputs.darshan.requests import Requests, how_to_get_requests, requests_of, warnings_about
from longpole._inputs.source import Source
from longpole._inputs.traces.draft import Draft, Thread

_READ_WRITE, _CREATE = 0o2, 0o100
_LARGEST = 2.0**61
# Calls that overlap for less of a rank's I/O time are put one after another, which keeps their order.
_OVERLAP_SHARE = 0.02

Integers = NDArray[np.int64]


def read(source: Source) -> tuple[Draft, list[Caveat]]:
    log = load(source, traced=True)
    if not log.modules:
        raise InputError(f"{source.name} has no records of POSIX, stdio or MPI-IO.")
    if not (requests := requests_of(log)).is_traced:
        raise InputError(
            f"{source.name} has only totals, and no DXT trace of POSIX requests. {how_to_get_requests(log)}"
        )
    draft, ranks = _draft(log, requests), np.unique(requests.columns["rank"])
    whose = counted(log.ranks, "rank")
    whose = whose if len(ranks) == log.ranks else f"{len(ranks):,} of {whose}"
    lacks = Caveat(
        "darshan_lacks",
        f"{source.name} has the reads and writes of {whose}, but no MPI "
        "messages, syncs, metadata calls or stdio. So waiting for another rank outside MPI-IO counts as "
        "computation, and stays as long on any storage.",
        "For a job whose ranks wait for each other, use longpole trace.",
    )
    return draft, [lacks, *source.warnings, *warnings_about(source.name, log, True)]


def _draft(log: Log, requests: Requests) -> Draft:
    draft, rows = Draft(), requests.columns
    draft.command, draft.uncertainty = log.command, _nanoseconds(CLOCK_ERROR)
    program = PurePosixPath(draft.command[0]).name if draft.command else ""
    begins, finishes, waits = account_for(log.trace("MPI-IO").calls, rows)
    ranks, offsets, sizes, starts, ends = map(
        _whole, (rows["rank"], rows["offset"], rows["bytes"], begins * 1e9, finishes * 1e9)
    )
    places, counts = _assign_threads(ranks, starts, np.maximum(starts, ends))
    columns = (rows["host"], rows["id"], rows["is_write"], ranks, places, offsets, sizes, starts, ends)

    pending: dict[int, list[Wait]] = defaultdict(list)
    for wait in sorted(waits, key=lambda wait: -wait.end):
        pending[wait.rank].append(wait)
    awaited = {wait.request for wait in waits if wait.rank in counts}
    threads: dict[int, list[Thread]] = {}
    handles: dict[tuple[int, str], int] = {}
    is_output: dict[str, bool] = {}
    for row, request in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        host, file, is_write, rank, place, offset, size, start, end = request
        if rank not in threads:
            threads[rank] = _add_rank(draft, requests.hosts[host], rank, program, counts[rank])
        thread, path = threads[rank][place], log.paths.get(file, "")
        _add_waits(thread, pending[rank], rows["start"][row])
        if (thread.id, path) not in handles:
            handles[thread.id, path] = next(draft.handles)
            flags = _READ_WRITE | (_CREATE if is_output.setdefault(path, is_write) else 0)
            opening = {"Open": {"flags": flags, "mode": 0o644, "size": 0}}
            thread.add(start, start, draft.io(path, handles[thread.id, path], opening))
        call = {"Write" if is_write else "Read": {"offset": offset, "length": size, "style": "Positional"}}
        thread.add(start, end, draft.io(path, handles[thread.id, path], call, size))
        if row in awaited:
            thread.add(end, end, {"Signal": {"key": row}})
    for rank, (first, *_) in threads.items():
        _add_waits(first, pending[rank], np.inf)

    # What follows the job's last request is everyone's computation. Any longer idling was a wait for that.
    last = max(thread.end for thread in draft.threads)
    ending = 0 if "DXT_POSIX" in log.incomplete else max(_nanoseconds(log.seconds) - last, 0)
    for first, *others in threads.values():
        for other in others:
            first.add(first.end, other.end, {"Join": {"child": other.id}})
        first.end += ending
    return draft


def _whole(numbers: ArrayLike) -> Integers:
    found: Integers = np.clip(np.nan_to_num(numbers), 0, _LARGEST).round().astype(np.int64)
    return found


def _nanoseconds(seconds: float) -> int:
    return int(_whole(seconds * 1e9))


def _add_waits(thread: Thread, pending: list[Wait], until: float) -> None:
    """Takes those that have ended by then. The earliest is the last in the list."""
    while pending and pending[-1].end <= until:
        _, start, end, key = pending.pop()
        thread.add(_nanoseconds(start), _nanoseconds(end), {"Wait": {"key": key, "origin": "File"}})


def _add_rank(draft: Draft, host: str, rank: int, program: str, count: int) -> list[Thread]:
    first = draft.add_rank(host, 1, rank, 0)
    first.program = program
    others = [draft.add_child(first, 0, is_thread=True) for _ in range(count - 1)]
    for other in others:
        first.add(0, 0, {"Spawn": {"child": other.id}})
    return [first, *others]


def _assign_threads(ranks: Integers, starts: Integers, ends: Integers) -> tuple[Integers, dict[int, int]]:
    """Which of its rank's threads makes each call, and how many each rank needs for calls that overlap."""
    places, counts = np.zeros_like(ranks), {}
    order = np.argsort(ranks, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1):
        start, end, busy_until = starts[rows], ends[rows], [0]
        overlap = np.minimum(end[1:], np.maximum.accumulate(end)[:-1]) - start[1:]
        if overlap.clip(0).sum(dtype=float) > _OVERLAP_SHARE * (end - start).sum(dtype=float):
            for row, begins, finishes in zip(rows, start.tolist(), end.tolist(), strict=True):
                place = next((at for at, until in enumerate(busy_until) if until <= begins), len(busy_until))
                busy_until[place : place + 1], places[row] = [finishes], place
        counts[int(ranks[rows[0]])] = len(busy_until)
    return places, counts

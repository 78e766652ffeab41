"""A Darshan log's counters: for each file and rank, how many calls it made and how long they took."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats
from longpole._inputs.darshan.log import LAYERS, Columns, Component, Log
from longpole._inputs.darshan.records import SIZES

READ, WRITE, META = range(3)
DATA = slice(2)

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

_SMALL_SIZES = 5
_STDIO_BUFFER = 4096
_MOST_RANKS, _LARGEST = 10**8, 2.0**63


@dataclass(frozen=True, eq=False)
class Records:
    """A column for each record. Where there are rows, they are READ, WRITE and, for ``seconds``, META."""

    ranks: int
    """Of the job."""
    file: Integers
    rank: Integers
    """-1 for a shared record, which is the sum over all ranks."""
    seconds: Floats
    bytes: Floats
    slowest_rank: Integers
    slowest_seconds: Floats
    slowest_bytes: Floats
    fastest_seconds: Floats

    @property
    def busiest_rank(self) -> Integers:
        return np.where(self.rank < 0, self.slowest_rank, self.rank)

    def spread(self, amounts: Floats, wholes: Floats, slowest: Floats) -> Floats:
        """Sums by rank. Of a shared record, the slowest rank has its part, and the others equal ones."""
        own, shared = self.rank >= 0, self.rank < 0
        totals = np.bincount(self.rank[own], amounts[own], self.ranks).astype(float)
        parts = amounts[shared] * np.clip(
            slowest[shared] / np.maximum(wholes[shared], 1e-12), 1 / self.ranks, 1
        )
        others = (amounts[shared] - parts) / max(self.ranks - 1, 1)
        totals += others.sum() + np.bincount(self.slowest_rank[shared], parts - others, self.ranks)
        return totals

    def seconds_by_rank(self, seconds: Floats) -> Floats:
        """Of a part of each record's time."""
        return self.spread(seconds, self.seconds.sum(axis=0), self.slowest_seconds)

    def bytes_by_rank(self, wanted: Mask | bool = True) -> Floats:
        """Read, and written."""
        wholes = self.bytes.sum(axis=0)
        return np.array([self.spread(side * wanted, wholes, self.slowest_bytes) for side in self.bytes])


@dataclass(frozen=True, eq=False)
class Counters(Records):
    """The records of POSIX and of stdio, whose requests are those that its buffer lets through."""

    requests: Floats
    sizes: Floats
    """For reads and for writes, the requests in each of ``SIZES``."""
    sequential: Floats
    """The requests that began at or after the end of the last."""
    consecutive: Floats
    extent: Floats
    longest: Floats
    longest_bytes: Floats
    first: Floats
    last: Floats
    misaligned: Floats
    block_size: Floats
    """What those are not aligned to."""
    misaligned_memory: Floats
    opens: Floats
    stats: Floats
    syncs: Floats
    stripe_size: Floats
    stripe_count: Floats
    """0 unless the file is on Lustre."""
    target: Integers
    """The OST of a file with one stripe, or -1."""
    is_collective: Mask
    is_only_written: Mask
    """Through MPI-IO."""

    mpiio: Records
    collective_calls: Floats
    """By record of MPI-IO."""
    paths: list[str]
    running_time: float
    command: list[str]
    warnings: tuple[Caveat, ...]
    origin: Log

    @property
    def has_requests(self) -> bool:
        """Whether the log also has a DXT trace."""
        return "DXT_POSIX" in self.origin.modules - self.origin.unreadable

    @property
    def has_all_requests(self) -> bool:
        return self.has_requests and "DXT_POSIX" not in self.origin.incomplete

    @property
    def small(self) -> Floats:
        counts: Floats = self.sizes[:, :_SMALL_SIZES].sum(axis=1)
        return counts

    @cached_property
    def sharers(self) -> Integers:
        """The ranks that a record stands for."""
        return np.where(self.rank < 0, self.ranks, 1)

    @cached_property
    def users(self) -> Floats:
        """The ranks that moved data of the record's file."""
        users = np.bincount(self.file, self.sharers * (self.bytes.sum(axis=0) > 0))[self.file]
        return np.clip(users, 1, self.ranks).astype(float)

    @cached_property
    def below_mpiio(self) -> Floats:
        """By rank: its time in POSIX and stdio."""
        return self.seconds_by_rank(self.seconds.sum(axis=0))

    @cached_property
    def io_by_rank(self) -> Floats:
        """With all its time in MPI-IO, where it may wait for the rank that makes the POSIX calls."""
        inside = self.seconds_by_rank(self.seconds.sum(axis=0) * np.isin(self.file, self.mpiio.file))
        upper = self.mpiio.seconds_by_rank(self.mpiio.seconds.sum(axis=0))
        return np.minimum(self.below_mpiio + np.maximum(upper - inside, 0), self.running_time)

    @property
    def io_seconds(self) -> float:
        """Of the busiest rank."""
        return float(self.io_by_rank.max())


class _Layer:
    def __init__(self, columns: Columns, files: dict[int, int]) -> None:
        """``files`` numbers the records' ids, and gains the new ones."""
        self._columns, self.rank = columns, columns["RANK"].astype(np.int64)
        self.file = np.array(
            [files.setdefault(each, len(files)) for each in columns["ID"].tolist()], np.int64
        )

    def __getitem__(self, name: str) -> Floats:
        """A log has -1 or nothing for what it did not count."""
        column = self._columns.get(name, np.zeros(len(self.file))).astype(float)
        return np.where((column > 0) & (column < _LARGEST), column, 0)

    def both(self, name: str, write: str = "WRITE") -> Floats:
        return np.array([self[name.format(side)] for side in ("READ", write)])

    def records(self, ranks: int) -> dict[str, Any]:
        return {
            "file": self.file,
            "rank": self.rank,
            "seconds": np.array([self[f"F_{part}_TIME"] for part in ("READ", "WRITE", "META")]),
            "bytes": self.both("BYTES_{}", "WRITTEN"),
            "slowest_rank": self["SLOWEST_RANK"].clip(0, ranks - 1).astype(np.int64),
            "slowest_seconds": self["F_SLOWEST_RANK_TIME"],
            "slowest_bytes": self["SLOWEST_RANK_BYTES"],
            "fastest_seconds": self["F_FASTEST_RANK_TIME"],
        }

    def details(self) -> dict[str, Any]:
        return {
            "requests": self.both("{}S"),
            "sizes": np.stack([self.both("SIZE_{}_" + size) for size in SIZES], axis=1),
            "sequential": self.both("SEQ_{}S"),
            "consecutive": self.both("CONSEC_{}S"),
            "extent": self.both("MAX_BYTE_{}", "WRITTEN") + 1,
            "longest": self.both("F_MAX_{}_TIME"),
            "longest_bytes": self.both("MAX_{}_TIME_SIZE"),
            "first": self.both("F_{}_START_TIMESTAMP"),
            "last": self.both("F_{}_END_TIMESTAMP"),
            "misaligned": self["FILE_NOT_ALIGNED"],
            "block_size": self["FILE_ALIGNMENT"],
            "misaligned_memory": self["MEM_NOT_ALIGNED"],
            "opens": np.maximum(self["OPENS"] - self["DUPS"] - self["FILENOS"] - self["FDOPENS"], 0),
            "stats": self["STATS"],
            "syncs": self["FSYNCS"] + self["FDSYNCS"],
        }


def _through_buffer(stdio: _Layer, ranks: int) -> dict[str, Any]:
    found = stdio.records(ranks) | stdio.details()
    refills = np.ceil(found["bytes"] / _STDIO_BUFFER)
    refills[WRITE] = np.maximum(refills[WRITE], stdio["FLUSHES"])
    requests = np.minimum(found["requests"], refills)
    places = np.searchsorted(
        [100, 1 << 10, 10 << 10, 100 << 10, 1 << 20], found["bytes"] / np.maximum(requests, 1)
    )
    np.put_along_axis(found["sizes"], places[:, None], requests[:, None], axis=1)
    in_order = np.maximum(requests - stdio["SEEKS"] - stdio["OPENS"], 0)
    return found | {"requests": requests, "sequential": requests, "consecutive": in_order}


def _striping(layout: Sequence[Component]) -> tuple[int, int, int]:
    """Stripe size, stripe count and first OST of the last used component, which has most of a large file."""
    used = (part for part in reversed(layout) if min(part.osts, default=-1) >= 0)
    return next(((part.stripe_size, len(part.osts), part.osts[0]) for part in used), (0, 0, -1))


def counters_of(name: str, log: Log, warnings: Sequence[Caveat] = ()) -> Counters:
    ranks, files = log.ranks, dict[int, int]()
    posix, stdio, mpiio = (_Layer(log.layers[layer], files) for layer in LAYERS)
    if not all((layer.rank < ranks).all() for layer in (posix, stdio, mpiio)) or not 0 < ranks < _MOST_RANKS:
        raise InputError(f"{name} has records of ranks that are not among its job's {ranks:,}.")
    parts = posix.records(ranks) | posix.details(), _through_buffer(stdio, ranks)
    found = {key: np.concatenate([part[key] for part in parts], axis=-1) for key in parts[0]}
    file, stripings = found["file"], [_striping(log.layouts.get(each, ())) for each in files]
    size, count, first_ost = np.array(stripings).reshape(-1, 3)[file].T
    collective = (mpiio.both("COLL_{}S") + mpiio.both("SPLIT_{}S")).sum(axis=0)
    read, written = (np.bincount(mpiio.file, side, len(files)) for side in mpiio.both("BYTES_{}", "WRITTEN"))
    counters = Counters(
        ranks=ranks,
        **found,
        stripe_size=size,
        stripe_count=count,
        target=np.where(count == 1, first_ost, -1),
        is_collective=np.isin(file, mpiio.file[collective > 0]),
        is_only_written=((read == 0) & (written > 0))[file],
        mpiio=Records(ranks, **mpiio.records(ranks)),
        collective_calls=collective,
        paths=[log.paths.get(each, "") for each in files],
        running_time=max(log.seconds, float(found["last"].max(initial=0)), 1e-9),
        command=log.command,
        warnings=(*warnings, *_lacks(name, log)),
        origin=log,
    )
    if log.seconds:
        return counters
    return replace(counters, running_time=max(counters.running_time, float(counters.below_mpiio.max())))


def _lacks(name: str, log: Log) -> Iterator[Caveat]:
    if log.incomplete & set(LAYERS):
        message = f"{name}: Darshan ran out of memory, so some of the job's files are not in the log."
        yield Caveat("partial_log", message, "Raise DARSHAN_MODMEM.")
    if "DFS" in log.modules:
        yield Caveat("unread_module", f"{name}: the job's calls of DAOS's own interface are left out.")
    if not log.seconds:
        message = f"{name} does not give the running time, so that is taken to end with the I/O."
        yield Caveat(
            "no_running_time", message, "Give the log itself, or darshan-parser's output with its header."
        )

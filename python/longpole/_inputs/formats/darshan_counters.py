"""A Darshan log's counters: for each file and rank, how many calls it made and how long they took."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats
from longpole._inputs.formats import darshan_log
from longpole._inputs.formats.darshan_rows import LAYERS
from longpole._inputs.source import Source

READ, WRITE, META = range(3)
DATA = slice(2)
SIZES = (
    "0_100",
    "100_1K",
    "1K_10K",
    "10K_100K",
    "100K_1M",
    "1M_4M",
    "4M_10M",
    "10M_100M",
    "100M_1G",
    "1G_PLUS",
)

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

_SMALL_SIZES = 5
_STDIO_BUFFER = 4096
_MOST_RANKS = 10**8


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
    paths: list[str]
    running_time: float
    command: list[str]
    has_requests: bool
    """Whether the log also has a DXT trace."""
    has_all_requests: bool
    warnings: tuple[Caveat, ...]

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
    def __init__(self, columns: Mapping[str, Any], prefix: str) -> None:
        self._columns, self._prefix = columns, prefix
        self.file, self.rank = columns[f"{prefix}_FILE"], columns[f"{prefix}_RANK"]

    def __getitem__(self, name: str) -> Floats:
        """An old log has -1 for what it did not count."""
        column = self._columns.get(f"{self._prefix}_{name}", np.zeros(len(self.file)))
        counted: Floats = np.nan_to_num(column, posinf=0).clip(0)
        return counted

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


def read(source: Source) -> Counters | None:
    """None for the text of a DXT trace, and for a log whose counters cannot be read."""
    try:
        columns, facts = darshan_log.load(source, counters=True)
    except InputError:
        return None  # The site's darshan-dxt-parser may still read it as a trace. If not, that says why.
    modules, ranks, paths = facts["modules"], facts["ranks"], facts["paths"]
    if facts.get("is_text") and not modules:
        return None
    posix, stdio, mpiio = (_Layer(columns, prefix) for prefix in ("POSIX", "STDIO", "MPIIO"))
    if not all((layer.rank < ranks).all() for layer in (posix, stdio, mpiio)) or not 0 < ranks < _MOST_RANKS:
        raise InputError(f"{source.name} has records of ranks that are not among its job's {ranks:,}.")
    parts = posix.records(ranks) | posix.details(), _through_buffer(stdio, ranks)
    found = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    file, count = found["file"], columns["STRIPE_COUNT"][found["file"]]
    collective = (mpiio.both("COLL_{}S") + mpiio.both("SPLIT_{}S")).sum(axis=0)
    read, written = (np.bincount(mpiio.file, side, len(paths)) for side in mpiio.both("BYTES_{}", "WRITTEN"))
    warnings = list(source.warnings)
    if not all(modules.get(layer, True) for layer in LAYERS):
        message = f"{source.name}: Darshan ran out of memory, so some of the job's files are not in the log."
        warnings.append(Caveat("partial_log", message, "Raise DARSHAN_MODMEM."))
    if "DFS" in modules:
        message = f"{source.name}: the job's calls of DAOS's own interface are left out."
        warnings.append(Caveat("unread_module", message))
    log = Counters(
        ranks=ranks,
        **found,
        stripe_size=columns["STRIPE_SIZE"][file],
        stripe_count=count,
        target=np.where(count == 1, columns["FIRST_OST"][file], -1),
        is_collective=np.isin(file, mpiio.file[collective > 0]),
        is_only_written=((read == 0) & (written > 0))[file],
        mpiio=Records(ranks, **mpiio.records(ranks)),
        paths=paths,
        running_time=max(float(facts["seconds"]), float(found["last"].max(initial=0)), 1e-9),
        command=facts["command"].split(),
        has_requests="DXT_POSIX" in modules,
        has_all_requests=modules.get("DXT_POSIX", False),
        warnings=tuple(warnings),
    )
    if facts["seconds"]:
        return log
    message = f"{source.name} does not give the running time, so that is taken to end with the I/O."
    unknown = Caveat(
        "no_running_time", message, "Give the log itself, or darshan-parser's output with its header."
    )
    seconds = max(log.running_time, float(log.below_mpiio.max()))
    return replace(log, running_time=seconds, warnings=(*log.warnings, unknown))

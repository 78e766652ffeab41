"""What ``show`` returns. Times are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.activity import Activity
from longpole._base.folders import FolderSummary
from longpole._base.results import Caveat, Reportable, Result
from longpole._features.show.throttling import Throttling


@dataclass(frozen=True)
class RankSummary(Result):
    """An MPI rank with its threads and children, whose times are summed. Outside MPI, one thread."""

    name: str
    host: str
    program: str
    events: int
    bytes_read: int
    bytes_written: int
    compute_seconds: float
    io_seconds: float
    waiting_seconds: float
    awaited_seconds: float
    """How long the others waited for it, summed over them."""
    critical_seconds: float
    """Its part of the critical path."""


@dataclass(frozen=True)
class FileSummary(Result):
    path: str
    bytes_read: int
    bytes_written: int
    reads: int
    writes: int
    io_seconds: float


@dataclass(frozen=True)
class MountSummary(Result):
    path: str
    files: int
    calls: int
    bytes_read: int
    bytes_written: int
    io_seconds: float


@dataclass(frozen=True)
class Segment(Result):
    node: str
    start: float
    end: float


@dataclass(frozen=True)
class CriticalPath(Result):
    """The chain of calls and computations that decided the running time."""

    compute_seconds: float
    io_seconds: float
    waiting_seconds: float
    """Waits with no known cause. The path leaves a task at any other."""
    legs: tuple[Segment, ...]
    """Its stretches on one task, in order. Only the 100 longest are listed."""


@dataclass(frozen=True)
class LoaderSummary(Result):
    """A loop that is fed by workers, from the arrival of its first batch to that of its last."""

    task: str
    workers: int
    batches: int
    seconds: float
    waiting_seconds: float


@dataclass(frozen=True)
class TraceSummary(Activity, Reportable):
    trace: str
    command: tuple[str, ...]
    exit_code: int | None
    events: int
    nodes: int
    """Threads, in all processes."""
    hosts: tuple[str, ...]
    dependencies: int
    """A collective counts once."""
    origins: Mapping[str, int]
    """The dependencies by how they were found: mpi, file, process and throttling."""
    waited_for: str | None
    """The rank that the others waited for longest."""
    ranks: tuple[RankSummary, ...]
    files: tuple[FileSummary, ...]
    """By their I/O time, the longest first."""
    critical_path: CriticalPath
    mounts: tuple[MountSummary, ...] = ()
    folders: tuple[FolderSummary, ...] = ()
    """As ``replay`` and ``forecast`` divide them by default. Both are in the order of ``files``."""
    loaders: tuple[LoaderSummary, ...] = ()
    waiting_for_data: float | None = None
    """The share of their time that those loops waited for their workers."""
    is_blind: bool = False
    """Whether it lacks so much that ``replay``, ``forecast`` and ``diagnose`` refuse it."""
    warnings: tuple[Caveat, ...] = ()
    throttling: Throttling | None = None
    """Only from the ``trace`` that did the throttling."""

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.trace,)

"""The jobs of a probe. ``crates/worker/src/probe/plan.rs`` explains each field. Times are in nanoseconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._worker.failure import Ending, Failure
from longpole._worker.protocol import Job, Message

GROWTHS = ("appended", "sparse")


class DataFile(Message, frozen=True):
    path: Path
    identity: tuple[int, int]
    bytes: int
    modified: int
    osts: tuple[int, ...]


class FindData(Job[tuple[DataFile, ...]], frozen=True):
    path: Path
    least_bytes: int
    may_be_missing: bool


class KeepData(Job[None], frozen=True):
    target: Path
    folder: Path
    bytes: int


class Extent(Message, frozen=True):
    file: int
    offset: int
    until: int
    """The blocks of this extent and of all before it."""


class Blocks(Message, frozen=True):
    """Those that one kind of read may take from one target."""

    extents: tuple[Extent, ...]
    seed: int

    @property
    def count(self) -> int:
        return self.extents[-1].until if self.extents else 0


@dataclass(frozen=True)
class FileKind:
    """The files for one kind of request. Its targets each have ``slots``, or regions of a shared one."""

    op: str
    api: str
    bypass: str
    shares: tuple[int, ...]
    split: bool
    life: str
    shared: bool
    made_elsewhere: bool
    reopens: bool
    targets: range
    slots: int
    blocks: int = 1
    blocks_per_fill: int = 1
    blocks_apart: int | None = None
    existing: tuple[Blocks, ...] = ()
    """For each target, if the files are existing ones."""

    @property
    def file_bytes(self) -> int:
        return self.blocks * self.shares[0]

    @property
    def files(self) -> int:
        return len(self.targets) * self.slots

    @property
    def disk_bytes(self) -> int:
        return 0 if self.life == "existing" else self.files * self.file_bytes

    @property
    def grows(self) -> bool:
        return self.life in GROWTHS

    @property
    def is_filled(self) -> bool:
        """Before the first request."""
        return self.life not in ("fresh", "existing") and not self.grows


class Conditions(Message, frozen=True):
    concurrency: int
    api: str
    cache: str
    stripe_count: int | None
    stripe_size: int | None


class PlannedStep(Message, frozen=True):
    file: int
    concurrency: int
    one_host: bool
    memory_time: int
    uses: float | None
    op: str
    conditions: Conditions


class PlannedTarget(Message, frozen=True):
    directory: Path
    cell: str
    stripes: tuple[int, tuple[int, ...]] | None


class Level(Message, frozen=True):
    concurrency: int
    step: int
    one_host: tuple[int, int] | None


class Levels(Message, frozen=True):
    levels: Sequence[Level]
    goal: int
    request_bytes: int
    fills: bool
    bytes: int


class Output(Message, frozen=True):
    path: Path
    replace: bool
    gzip: bool
    header: str


class SaveRows(Job[Failure | None], frozen=True):
    output: Output
    first: bool
    rows: str


class Tally(Message, frozen=True):
    """A step's successful requests."""

    n: int = 0
    total: int = 0
    slowest: int = 0
    at_memory_speed: int = 0
    merge_overhead: int | None = None


class Outcome(Message, frozen=True):
    stopped: str
    tallies: tuple[Tally, ...]
    """Empty after a dry run, or if rank 0 died."""
    ending: Ending
    n: int = 0
    bytes_moved: int = 0
    ignored_hints: tuple[str, ...] = ()


class RunProbe(Job[Outcome], frozen=True):
    """Its progress is the number of requests and of bytes so far. Ranks also send rows, for ``SaveRows``."""

    hosts: Sequence[str]
    processes: Sequence[int]
    threads: int
    scratch: str | None
    targets: Sequence[PlannedTarget]
    files: Sequence[FileKind]
    existing: Sequence[Path]
    steps: Sequence[PlannedStep]
    cycle: Sequence[int]
    cycles: int | None
    climbs: Sequence[Levels]
    hints: Sequence[tuple[str, str]]
    back_to_back: bool
    interval: int
    duration: int
    max_bytes: int
    max_written: int
    max_requests: int
    paced: bool
    fill_time: int
    output: Output

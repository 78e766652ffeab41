"""The jobs that record a trace, and the one that replays it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longpole._base.activity import Activity
from longpole._base.folders import FolderSummary, Selection
from longpole._base.results import Result
from longpole._base.trace_warnings import TraceWarnings
from longpole._worker.failure import Ending, Failure
from longpole._worker.protocol import Job, Message


class ThrottledTask(Message, frozen=True):
    task: Mapping[str, Any]
    """Its name, as the native core gave it."""
    every: int
    limits: Mapping[str, int]


class StartTrace(Job[dict[str, str]], frozen=True):
    """Gives the variables to run the command with."""

    spool: Path
    command: Sequence[str]
    only: Sequence[Path]
    home: Path
    anonymise: bool
    throttle: ThrottledTask | None
    how_to_finish: str | None


class KernelCounts(Message, frozen=True):
    read: int
    written: int
    calls: int
    system_time: int


class EndTrace(Job[None], frozen=True):
    """Times are nanoseconds of the monotonic clock."""

    pid: int
    start: int
    end: int
    exit_code: int
    counted: KernelCounts | None
    """For the command and all that it reaped."""


class SaveTrace(Job[None], frozen=True):
    out: Path


class RecoverTrace(Job[None], frozen=True):
    out: Path
    spool: Path
    anonymise: bool


class RemoveSpools(Job[None], frozen=True):
    """For when the trace is in its place. They stay if a host was lost."""


@dataclass(frozen=True)
class Needs(Result):
    disk_bytes: int
    """The most data that its files hold at once."""
    input_files: int
    """Dummies of the files that the program found in place."""
    input_bytes: int
    threads: int
    hosts: int


class Component(Message, frozen=True):
    """A part of a traced file's layout. crates/trace explains the fields."""

    end: int | None
    count: int
    size: int
    overstriped: bool = False


Layout = tuple[Component, ...]


class Repetition(Message, frozen=True):
    activity: Activity
    lateness: float
    warm_names: float
    refused: int
    first_refusal: Failure | None
    mended: int
    went_without_direct: bool


class ReplayReport(Message, frozen=True):
    original: Activity
    warnings: TraceWarnings
    folders: tuple[FolderSummary, ...]
    needs: Needs
    spins: bool
    traced_hosts: int
    short_of_memory: tuple[str, int, int] | None
    runs: tuple[Repetition, ...]
    ending: Ending


class RunReplay(Job[ReplayReport], frozen=True):
    """Its progress is the share that is done."""

    trace: Path
    selection: Selection
    directory: Path
    mode: str
    spin: bool | None
    compute_scale: float
    repeat: int
    dry_run: bool
    free_bytes: int | None
    layouts: Sequence[tuple[Layout, Path]]

"""What a probe returns or raises."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import LongpoleError
from longpole._base.results import Caveat, Result


@dataclass(frozen=True)
class Progress:
    fraction: float
    """Of whichever limit is nearest: rounds, time or bytes."""
    n: int
    """Requests so far."""
    bytes_moved: int
    seconds: float


@dataclass(frozen=True)
class StepSummary(Result):
    """The successful requests of one kind. Times are in seconds."""

    op: str
    size: int
    concurrency: int
    api: str
    cache: str
    stripe_count: int | None
    stripe_size: int | None
    n: int
    mean: float | None
    slowest: float | None
    merge_overhead: float | None
    """For requests that were split: the median of the whole's time less its slowest part's."""


@dataclass(frozen=True)
class Limits(Result):
    """The most that a run may do, and the room that it needs. Times are in seconds."""

    rounds: int | None
    duration: float
    max_bytes: int
    max_written: int
    """Of those, with the set-up."""
    paced: bool
    """Whether the run pauses so that its bytes last for the whole duration."""
    timeout: float
    disk_bytes: int
    memory_bytes: int


@dataclass(frozen=True)
class Probe(Result):
    n: int
    """Rows in ``out``."""
    out: Path
    stopped: str
    """Why: rounds, duration, max_bytes, no_data or dry_run. In an exception: interrupted, timeout, error."""
    seconds: float
    bytes_moved: int
    """Set-up included."""
    steps: tuple[StepSummary, ...]
    merge_overhead: float | None
    """The median of the steps' overheads, among those with several stripes."""
    limits: Limits
    settings: Mapping[str, str]
    """The header of ``out``."""
    warnings: tuple[Caveat, ...]
    run: str | None = None
    """Its id in the store, if it was recorded."""


class _EndedEarly(BaseException):
    def __init__(self, cause: str, aftermath: str, result: Probe) -> None:
        super().__init__(cause, aftermath, result)
        self.cause, self._aftermath, self.result = cause, aftermath, result

    def __str__(self) -> str:
        return f"{self.cause} {self._aftermath}"


class ProbeError(_EndedEarly, LongpoleError):
    """A probe began, and failed. ``cause`` says why, and ``result`` is the ``Probe`` of what it measured."""


class ProbeInterrupted(_EndedEarly, KeyboardInterrupt):
    """The same, after a signal. This is no ``Exception``, so that it also ends the calling program."""

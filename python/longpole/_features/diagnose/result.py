"""What ``diagnose`` returns. Times are in seconds."""

from dataclasses import dataclass
from typing import Literal

from longpole._base.folders import FolderSummary
from longpole._base.results import Caveat, Estimate, Reportable, Result, internal
from longpole._features.diagnose.overview import Overview
from longpole._inputs.darshan.counters import Counters

LEAST_SHARE = 0.02
"""Of the running time. A remedy that saves less is no finding."""


@dataclass(frozen=True, kw_only=True)
class Finding(Result):
    code: str
    files: tuple[str, ...]
    """The costliest first, and at most 100."""
    file_count: int
    folder: str
    """The deepest that holds them all."""
    ranks: tuple[str, ...]
    """The costliest first, and at most 100. Outside MPI, tasks."""
    rank_count: int
    message: str
    advice: str
    saving: Estimate
    measured_saving: float | None = None
    """In a replay."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Reportable):
    trace: str
    storage: tuple[str, ...]
    basis: Literal["trace", "samples", "counters"]
    """What the times come from."""
    verdict: Literal["findings", "healthy", "cannot_tell"]
    seconds: float
    """The running time: as it was, or with ``samples`` as forecast."""
    io_share: float
    """Of that running time."""
    findings: tuple[Finding, ...]
    """The costliest first."""
    together: Estimate
    """The saving of all findings' remedies at once."""
    minor: tuple[Finding, ...]
    """Patterns that the job has, but whose remedy saves under 2%."""
    replayed_seconds: float | None = None
    """Without any remedy."""
    measured_together: float | None = None
    folders: tuple[FolderSummary, ...] = ()
    """Which files were looked at. It is empty if nothing was selected."""
    warnings: tuple[Caveat, ...]
    overview: Overview | Counters = internal()
    """Of a log it is worked out only for the page, because that reads the whole DXT trace."""

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.trace, *self.storage)

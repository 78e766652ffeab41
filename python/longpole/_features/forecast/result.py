"""What ``forecast`` returns. Times are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.folders import FolderSummary
from longpole._base.results import Caveat, Estimate, Reportable, Result, internal

LEVELS = ("0.05", "0.5", "0.95", "0.99")


@dataclass(frozen=True)
class WhatIf(Result):
    no_tail: bool = False
    mend: tuple[str, ...] = ()
    compute_scale: float = 1.0
    congestion: float = 1.0
    ranks: int | None = None


@dataclass(frozen=True, kw_only=True)
class SystemForecast(Result):
    """The job on one storage system, with the what-ifs applied."""

    name: str
    sources: tuple[str, ...]
    quantiles: Mapping[str, Estimate]
    at_least: tuple[str, ...]
    """The levels whose quantile lies beyond what the samples show. Their value is a lower bound."""
    miss_chance: Estimate | None
    """Of running past the deadline."""
    lost_to_stragglers: Estimate
    """How much the median would fall if no request took longer than the 90th percentile of its kind."""
    waiting_for_data: Estimate | None
    """The share of their time that loops wait for their workers, if the job has such loops."""
    from_means: float
    """The running time if each request took the mean of its kind, which ignores tail and contention."""
    ratio: Estimate | None
    """Its median over the first system's."""
    without_what_if: Estimate | None
    """The median of the job as traced, on the storage as measured."""
    mended: tuple[str, ...]
    servers: int | None
    """Of the queue that explains the contention for data, if there was any."""
    rate_limited: bool
    curve: tuple[tuple[float, float], ...] = internal(default=())
    """Running times, each with the chance of exceeding it."""


@dataclass(frozen=True, kw_only=True)
class Forecast(Reportable):
    trace: str
    traced_seconds: float
    quantiles: Mapping[str, Estimate]
    """Those of the first system."""
    systems: tuple[SystemForecast, ...]
    folders: tuple[FolderSummary, ...]
    deadline: float | None
    what_if: WhatIf
    runs: int
    warnings: tuple[Caveat, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.trace, *(source for system in self.systems for source in system.sources))

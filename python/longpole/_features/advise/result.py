"""What ``advise`` returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.results import Caveat, Estimate, Reportable, Result


@dataclass(frozen=True, kw_only=True)
class Candidate(Result):
    stripe_count: int
    stripe_size: int
    quantiles: Mapping[str, Estimate]
    """Of the job's time, in seconds."""
    basis: str
    """``measured`` as such, ``predicted`` from the sweep, or ``extrapolated`` to sizes outside it."""
    client_limited: bool
    tied: bool
    """Whether the samples cannot tell it from the best."""


@dataclass(frozen=True, kw_only=True)
class Collective(Result):
    """The median round, measured both ways at the size and concurrency nearest to the job's."""

    bytes: int
    concurrency: int
    independent: Estimate
    collective: Estimate
    faster: str | None
    """``independent``, ``collective``, or None if their intervals overlap."""


@dataclass(frozen=True, kw_only=True)
class Advice(Reportable):
    bytes: int
    ranks: int
    nodes: int
    shared_file: bool
    op: str
    targets: int
    ranked_by: str
    candidates: tuple[Candidate, ...]
    """Best first."""
    decided: bool
    """Whether the best stripe count beats every other beyond chance."""
    client_bandwidth: float | None
    """Of one node, in bytes a second, if it was given or the samples reached it."""
    overhead: float
    collective: Collective | None
    command: str
    progressive_command: str | None
    """For a directory that also gets smaller files, if fewer stripes would do for those."""
    hints: Mapping[str, str]
    sources: tuple[str, ...]
    settings: Mapping[str, str]
    warnings: tuple[Caveat, ...]

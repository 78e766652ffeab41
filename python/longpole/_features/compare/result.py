"""What ``compare`` returns."""

from dataclasses import dataclass
from typing import Literal

from longpole._base.gates import Gate
from longpole._base.results import Caveat, Estimate, Reportable, Result, internal
from longpole._base.runs import Better, Subject
from longpole._base.samples import Floats
from longpole._features.compare.options import PercentOf
from longpole._features.watch.series import Difference
from longpole._models.means import Welch

Verdict = Literal["better", "worse", "no_evidence"]
Basis = Literal["mean", "ranks", "tail"]


@dataclass(frozen=True)
class Side(Result):
    mean: float
    sd: float
    n: int
    median: float
    values: Floats = internal()


@dataclass(frozen=True, kw_only=True)
class CrossCheck(Result):
    """A second opinion, corrected for the number of metrics as the verdict is."""

    change_percent: float
    p: float
    p_corrected: float
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Ranks(CrossCheck):
    """Mann and Whitney's test. The change is the median's."""

    chance_larger: float
    """That a run after is larger than a run before, with ties counting half."""


@dataclass(frozen=True, kw_only=True)
class Tail(CrossCheck):
    """A quantile at the bad end."""

    level: float
    before: float
    after: float
    interval: Estimate


@dataclass(frozen=True, kw_only=True)
class MetricComparison(Result):
    """Percentages are NaN where they would divide by zero."""

    name: str
    subject: Subject
    unit: str | None
    better: Better | None
    before: Side
    after: Side
    change_percent: float
    """Of the mean, relative to the size of the mean before."""
    interval: Estimate
    percent_of_average: Estimate
    """The same change, relative to the average of the two means."""
    welch: Welch
    p_corrected: float
    different: bool
    """Whether the change is beyond chance after the correction, and at least ``min_change``."""
    shown_by: Basis | None
    """The test that found it different."""
    verdict: Verdict
    """A metric with no ``better`` is neither better nor worse, even if it is ``different``."""
    detectable_percent: float
    """The smallest true change that these runs would have shown four times in five."""
    ranks: Ranks
    tail: Tail | None


@dataclass(frozen=True)
class Share(Result):
    failed: int
    n: int


@dataclass(frozen=True, kw_only=True)
class FailureComparison(Result):
    """Fisher's test of the share that failed, for one kernel in one place."""

    subject: Subject
    of: Literal["run", "request"]
    before: Share
    after: Share
    p: float
    p_corrected: float
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Comparison(Reportable):
    before: str
    after: str
    alpha: float
    percent_of: PercentOf
    """Which convention the tables show."""
    gate: Gate
    regressions: int
    """How many of ``metrics`` and ``failures`` are worse."""
    metrics: tuple[MetricComparison, ...]
    failures: tuple[FailureComparison, ...]
    """Only where something failed."""
    environment: tuple[Difference, ...]
    """What differs between each subject's last run before and its last run after."""
    sources: tuple[str, ...]
    warnings: tuple[Caveat, ...]

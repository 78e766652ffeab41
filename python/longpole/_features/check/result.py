"""What ``check`` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longpole._base.results import Caveat, Reportable
from longpole._features.blame.result import Blame
from longpole._features.fit.run import GroupFit
from longpole._features.predict.prediction import GroupPrediction
from longpole._features.probe.result import Probe
from longpole._models.predictor import Deadline, Predicted


@dataclass(frozen=True, kw_only=True)
class GroupCheck(GroupFit):
    """The requests of one operation at one level of concurrency, with that operation's answer."""

    quantiles: Mapping[str, Predicted]
    extrapolated: bool
    tail_family: str | None
    targets: int
    deadline: Deadline | None


@dataclass(frozen=True, kw_only=True)
class Answer(GroupPrediction):
    """The slowest of N for one operation."""

    op: str
    concurrency: int
    """The highest measured level that is at most N."""
    read_data: str | None
    """For reads: ``just written``, ``existing files`` or ``data set``."""


@dataclass(frozen=True, kw_only=True)
class Check(Reportable):
    n: int
    unit: str = "s"
    slowest_of: int
    answers: tuple[Answer, ...] = ()
    groups: tuple[GroupCheck, ...] = ()
    blame: Blame | None = None
    """None with one target and one host."""
    samples: Path
    report: Path | None
    """None if it could not be written. A warning says why."""
    probe: Probe
    warnings: tuple[Caveat, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return (str(self.samples),)

    @property
    def settings(self) -> Mapping[str, str]:
        """How and where the samples were measured."""
        return self.probe.settings

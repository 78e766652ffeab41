"""What ``check`` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longpole._base.results import Caveat, Estimate, Result
from longpole._check.self_test import SelfTest
from longpole._models.blame import Blame
from longpole._models.fitting import GroupFit
from longpole._models.predicting import GroupPrediction
from longpole._models.predictor import Predicted
from longpole._probe import Probe


@dataclass(frozen=True, kw_only=True)
class GroupCheck(GroupFit, GroupPrediction):
    """The requests of one operation at one level of concurrency, fitted and predicted."""


@dataclass(frozen=True, kw_only=True)
class Answer(Result):
    """The slowest of N for one operation."""

    op: str
    concurrency: int
    """The level whose requests the prediction is made from: the highest measured that is at most N."""
    quantiles: Mapping[str, Predicted]
    extrapolated: bool
    self_test: SelfTest | None
    if_shared: Estimate | None
    """The median if all N queue at the bottleneck that the self-test found."""


@dataclass(frozen=True, kw_only=True)
class Check(Result):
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

    def _group_of(self, answer: Answer) -> GroupCheck:
        return next(
            g for g in self.groups if (g.key["op"], g.key["concurrency"]) == (answer.op, answer.concurrency)
        )

    @property
    def settings(self) -> Mapping[str, str]:
        """How and where the samples were measured."""
        return self.probe.settings

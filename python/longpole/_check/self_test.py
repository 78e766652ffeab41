"""Tests the assumption of independence: the lower levels of concurrency must predict the highest."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.results import Estimate, Result, clearly_below
from longpole._models.method import Method
from longpole._models.predicting import QUANTILES, Predictor, Question
from longpole._models.summary import Prepared

TOLERANCE = 0.2


@dataclass(frozen=True)
class Trial(Result):
    concurrency: int
    predicted: Estimate
    """The median of the slowest at the highest level, from the rounds at this one."""
    error_percent: float


@dataclass(frozen=True)
class SelfTest(Result):
    concurrency: int
    """The highest level."""
    measured: Mapping[str, Mapping[str, Estimate]]
    """For each level, the quantiles of its rounds' slowest requests."""
    trials: tuple[Trial, ...]
    verdict: str
    """``passed`` within 20%; otherwise ``failed``, or ``inconclusive`` if the intervals still overlap."""

    @property
    def worst(self) -> Trial:
        return max(self.trials, key=lambda trial: abs(trial.error_percent))


def self_test(maxima: Mapping[int, Prepared], method: Method) -> SelfTest | None:
    """``maxima`` holds the slowest request of each round, by level of concurrency."""
    highest = max(maxima, default=0)
    lower = [level for level in sorted(maxima) if level < highest and highest % level == 0]
    if not lower:
        return None
    measured = {
        str(level): {str(p): rounds.summary.quantiles[str(p)] for p in QUANTILES}
        for level, rounds in maxima.items()
    }
    real = measured[str(highest)]["0.5"]
    trials = []
    for level in lower:
        median = Predictor([maxima[level]], None, method).answer(Question(highest // level))[0]["0.5"]
        predicted = Estimate(median.value, median.low, median.high)
        trials.append(Trial(level, predicted, 100 * (predicted.value / real.value - 1)))
    misses = [trial for trial in trials if abs(trial.error_percent) > 100 * TOLERANCE]
    failed = any(
        clearly_below(trial.predicted, real) or clearly_below(real, trial.predicted) for trial in misses
    )
    return SelfTest(
        highest, measured, tuple(trials), "failed" if failed else "inconclusive" if misses else "passed"
    )

"""Tests the assumption of independence: the lower levels of concurrency must predict the highest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from longpole._base.results import Estimate, Result, clearly_below
from longpole._base.samples import Samples
from longpole._models.method import Method
from longpole._models.predictor import QUANTILES, Predictor, Question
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
    overlapped: bool = True
    """False if the requests mostly ran one after another, for want of processors. That cannot pass."""

    @property
    def found_bottleneck(self) -> bool:
        """Whether it failed because requests were slower together than predicted."""
        return (
            self.verdict == "failed" and min(trial.error_percent for trial in self.trials) < -100 * TOLERANCE
        )


def if_shared(test: SelfTest | None, requests: int) -> Estimate | None:
    """The median wait if a bottleneck was found and all ``requests`` queue at it: linear in their number."""
    if test is None or not test.found_bottleneck or requests <= test.concurrency:
        return None
    level = test.trials[-1].concurrency
    lower, upper = (test.measured[str(measured)]["0.5"] for measured in (level, test.concurrency))
    steps = (requests - test.concurrency) / (test.concurrency - level)

    def extended(start: float, end: float) -> float:
        return end + steps * max(end - start, 0.0)

    low = None if lower.high is None or upper.low is None else extended(lower.high, upper.low)
    high = None if lower.low is None or upper.high is None else extended(lower.low, upper.high)
    return Estimate(extended(lower.value, upper.value), low, high)


def overlapped(samples: Samples, op: str, level: int) -> bool:
    """Whether a typical round's requests were under way together, and did not just take turns."""
    if samples.rounds is None or samples.starts is None:
        return True
    rows = np.ones(len(samples.values), bool)
    # Only one host's clock can be compared with itself.
    for name, wanted in (("op", op), ("concurrency", level), ("host", samples.labels["host"].names[0])):
        rows &= np.isin(samples.labels[name].names, [wanted])[samples.labels[name].codes]
    if not rows.any():
        return True
    firsts = np.flatnonzero(np.diff(samples.rounds[rows], prepend=-1))
    stagger = np.maximum.reduceat(samples.starts[rows], firsts) - np.minimum.reduceat(
        samples.starts[rows], firsts
    )
    return bool(np.median(stagger) < np.median(np.maximum.reduceat(samples.values[rows], firsts)))


def self_test(maxima: Mapping[int, Prepared], together: bool, method: Method) -> SelfTest | None:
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
        median = Predictor([maxima[level]], None, method).answer(Question(highest // level)).quantiles["0.5"]
        predicted = Estimate(median.value, median.low, median.high)
        trials.append(Trial(level, predicted, 100 * (predicted.value / real.value - 1)))
    misses = [trial for trial in trials if abs(trial.error_percent) > 100 * TOLERANCE]
    failed = any(
        clearly_below(trial.predicted, real) or clearly_below(real, trial.predicted) for trial in misses
    )
    verdict = "failed" if failed else "inconclusive" if misses or not together else "passed"
    return SelfTest(highest, measured, tuple(trials), verdict, together)

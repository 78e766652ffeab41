"""Tests the assumption of independence: the lower levels of concurrency must predict the highest."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from longpole._base.results import Estimate, Result, clearly_below
from longpole._base.samples import Floats, Samples
from longpole._models.groups import Group
from longpole._models.method import Method
from longpole._models.predictor import QUANTILES, Predictor, Question
from longpole._models.summary import prepare, summarise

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
    if test is None or not test.found_bottleneck or str(requests) in test.measured:
        return None
    levels = sorted(map(int, test.measured))
    above = min(max(bisect.bisect(levels, requests), 1), len(levels) - 1)
    fewer, more = levels[above - 1 : above + 1]
    lower, upper = (test.measured[str(level)]["0.5"] for level in (fewer, more))
    share = (requests - fewer) / (more - fewer)

    def along(start: float | None, end: float | None) -> float | None:
        return None if start is None or end is None else min(start, end) + share * max(end - start, 0.0)

    # Beyond the measured levels, the steepest line starts low.
    starts = (lower.high, lower.low) if share > 1 else (lower.low, lower.high)
    return Estimate(
        along(lower.value, upper.value) or 0.0, along(starts[0], upper.low), along(starts[1], upper.high)
    )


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


def self_test(maxima: Mapping[int, Group], together: bool, method: Method) -> SelfTest | None:
    """``maxima`` holds the slowest request of each round, by level of concurrency."""
    highest = max(maxima)
    measured = {str(level): _quantiles(rounds.values) for level, rounds in maxima.items()}
    real, quickest = measured[str(highest)]["0.5"], maxima[highest].values.min()
    trials, verdicts = [], {"passed" if together else "inconclusive"}
    for level, rounds in sorted(maxima.items()):
        if level == highest or highest % level or not summarise(rounds.values):
            continue
        answer = Predictor(prepare([rounds], None)[0], None, method).answer(Question(highest // level))
        median, slow = answer.quantiles.values()
        predicted = Estimate(median.value, median.low, median.high)
        trials.append(Trial(level, predicted, 100 * (predicted.value / real.value - 1)))
        if abs(trials[-1].error_percent) > 100 * TOLERANCE:
            # Slow storage finishes too few rounds for an interval, but all may exceed the predicted tail.
            beyond = quickest > (1 + TOLERANCE) * slow.value
            sure = beyond or clearly_below(predicted, real) or clearly_below(real, predicted)
            verdicts.add("failed" if sure else "inconclusive")
    verdict = next(verdict for verdict in ("failed", "inconclusive", "passed") if verdict in verdicts)
    return SelfTest(highest, measured, tuple(trials), verdict, together) if trials else None


def _quantiles(values: Floats) -> Mapping[str, Estimate]:
    if summary := summarise(values):
        return {str(p): summary.quantiles[str(p)] for p in QUANTILES}
    return {str(p): Estimate(float(np.quantile(values, p, method="hazen")), None, None) for p in QUANTILES}

"""The slowest of N: the model's wait, held to the measured rounds, with its interval and its self-test.

Errors are in logarithms, and each is half the width of a 95% interval.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from longpole import _native
from longpole._base.results import Estimate, Result, clearly_below
from longpole._base.samples import Label
from longpole._models.predictor import QUANTILES, Predicted, Question
from longpole._models.storage.bounds import bounds
from longpole._models.storage.calibration import ENOUGH_BEYOND, Calibration, Correction
from longpole._models.storage.model import StorageModel
from longpole._models.storage.rounds import Rounds

_PASSES_WITHIN = 0.2

# A run differs from the next about as much as its rounds drift, within these bounds.
_RUN_TO_RUN = (0.1, 0.18)
# Of the model: for the first doubling away from a measured level, and for other hosts or targets.
_PER_DOUBLING = 0.07
_ELSEWHERE = 0.12
# Of a tail that too few samples leave without an upper end.
_OPEN_TAIL = 1.0
# A self-test's miss counts only in part if its bounds allowed for it, since the answer has bounds of its own.
_SHARE_WITHIN_BOUNDS = 0.2


@dataclass(frozen=True)
class Trial(Result):
    concurrency: int
    """The highest level that the model was fitted to."""
    predicted: Estimate
    """The median at the level that was left out."""
    error_percent: float


@dataclass(frozen=True)
class SelfTest(Result):
    concurrency: int
    """The highest level."""
    measured: Mapping[str, Mapping[str, Estimate]]
    """For each level, the quantiles of its rounds."""
    trials: tuple[Trial, ...]
    verdict: str
    """``passed`` within 20%; otherwise ``failed``, or ``inconclusive`` if the intervals still overlap."""
    overlapped: bool
    """False if the requests mostly ran one after another, for want of processors."""


class Slowest:
    def __init__(self, model: StorageModel, tests_itself: bool = True) -> None:
        self.model, self._calibration, self._tests_itself = model, Calibration(model), tests_itself

    @cached_property
    def measured(self) -> Mapping[int, Mapping[str, Estimate]]:
        """The quantiles of the rounds at each level."""
        return {one.count: Rounds(one.waits()).quantiles(QUANTILES) for one in self._calibration.levels}

    def quantiles(
        self, question: Question, hosts: int | None = None, without: Collection[Label] = ()
    ) -> dict[str, Predicted]:
        """``hosts`` make the requests, by default the measured ones. None goes to the targets ``without``."""
        model, requests = self.model, question.requests
        levels = tuple(sorted({0.5, *question.probabilities}))
        asked = Question(requests, question.stragglers, probabilities=levels)
        setup = model.setup(min(hosts or model.top.hosts, requests), without)
        is_elsewhere = setup.hosts != min(model.top.hosts, requests) or bool(without)

        modelled, correction = model.quantiles(asked, setup, without), self._calibration.correction(asked)
        middle = max(modelled[levels.index(0.5)].value, 1e-300)
        median = middle * math.exp(correction.shift)
        least, most = bounds(model, asked, setup, median)
        doublings = min(abs(math.log2(requests / level.count)) for level in model.levels)
        error = math.hypot(
            self._run_to_run,
            correction.error,
            self._model_error(requests, doublings),
            _ELSEWHERE * is_elsewhere,
        )

        def predicted(level: float, estimate: Estimate, extra_variance: float) -> Predicted:
            variance = math.log(max(estimate.value, 1e-300) / middle) ** 2 + extra_variance
            spread = math.copysign(math.sqrt(max(variance, 0)), level - 0.5)
            beyond = correction.rounds * min(level, 1 - level)
            # Rounds as rare as this may be as much worse again, unless many were seen.
            of_rounds = abs(spread) / math.sqrt(1 + beyond) if correction.rounds else 0.0
            # Near a measured level, the rounds say more than the tail of a lone request does.
            is_seen = correction.rounds and not is_elsewhere and (level == 0.5 or beyond >= ENOUGH_BEYOND)
            share_of_tail = min(doublings, 1) if is_seen else 1
            below, above = (math.hypot(error, of_rounds, share_of_tail * side) for side in _sides(estimate))
            value = median * math.exp(spread)
            low = max(value - (median - least), value * least / median) * math.exp(-below)
            high = (value + (most - median)) * math.exp(above)
            basis, needed = self._basis(requests, level, correction, is_elsewhere)
            overhead = question.overhead
            return Predicted(value + overhead, low + overhead, high + overhead, basis, needed)

        answers = dict(zip(levels, map(predicted, levels, modelled, correction.extra_variance), strict=True))
        # No quantile is below a lower one, and the median is not below that of fewer requests.
        floor = 0.0 if without or question.stragglers else self._of_fewer(1 if is_elsewhere else requests)
        floor += question.overhead
        for level in levels[levels.index(0.5) :]:
            floor = min(max(answers[level].low or 0, floor), answers[level].value)
            answers[level] = replace(answers[level], low=floor)
        return {str(level): answers[level] for level in question.probabilities}

    def _of_fewer(self, requests: int) -> float:
        """The least that the median wait can be, by the highest measured level up to ``requests``."""
        lows = [one["0.5"].low or 0 for count, one in self.measured.items() if count <= requests]
        return lows[-1] * math.exp(-self._run_to_run) if lows else 0.0

    @cached_property
    def _run_to_run(self) -> float:
        least, most = _RUN_TO_RUN
        return min(max(2 * self._calibration.drift, least), most)

    def _model_error(self, requests: int, doublings: float) -> float:
        """It grows as a random walk does. Beyond the highest level, the self-test adds its own."""
        if requests <= self.model.top.count or not (self._lower and self.self_test):
            return _PER_DOUBLING * math.sqrt(doublings)
        (trial,), top = self.self_test.trials, self.model.top
        predicted, real = trial.predicted.value, self.measured[top.count]["0.5"].value
        least, most = bounds(self._lower, Question(top.count), self._lower.setup(top.hosts), predicted)
        missed = max(
            math.log(max(least / real, real / most)), _SHARE_WITHIN_BOUNDS * abs(math.log(predicted / real))
        )
        per_doubling = missed / math.sqrt(math.log2(top.count / trial.concurrency))
        return math.hypot(_PER_DOUBLING, per_doubling) * math.sqrt(doublings)

    def _basis(
        self, requests: int, level: float, correction: Correction, is_elsewhere: bool
    ) -> tuple[str, int | None]:
        """With the number of requests at this concurrency that would settle the quantile."""
        if requests > self.model.top.count or is_elsewhere:
            return "extrapolated", None
        rarity = min(level, 1 - level)
        beyond = (
            next(len(one.seconds) for one in self.model.levels if one.count >= requests) / requests * rarity
        )
        is_measured = correction.is_measurement and (level == 0.5 or beyond >= ENOUGH_BEYOND)
        basis = "measured" if is_measured else "modelled" if beyond >= 1 or level == 0.5 else "extrapolated"
        return basis, math.ceil(_native.TRUSTED_COUNT * requests / rarity)

    @cached_property
    def _lower(self) -> StorageModel | None:
        return (
            self.model.without_top() if self._tests_itself and self.model.top.finishes is not None else None
        )

    @cached_property
    def self_test(self) -> SelfTest | None:
        """The model, fitted without the highest level, predicts it."""
        if not self._lower:
            return None
        top, lower = self.model.top, Slowest(self._lower, tests_itself=False)
        (answer,) = lower.quantiles(Question(top.count, probabilities=(0.5,)), top.hosts).values()
        predicted, real = Estimate(answer.value, answer.low, answer.high), self.measured[top.count]["0.5"]
        error = max(predicted.value / real.value, 1e-9) - 1
        is_apart = clearly_below(predicted, real) or clearly_below(real, predicted)
        return SelfTest(
            concurrency=top.count,
            measured={str(count): quantiles for count, quantiles in self.measured.items()},
            trials=(Trial(self._lower.top.count, predicted, 100 * error),),
            verdict="passed" if abs(error) <= _PASSES_WITHIN else "failed" if is_apart else "inconclusive",
            overlapped=top.overlapped,
        )


def _sides(estimate: Estimate) -> tuple[float, float]:
    value, low, high = max(estimate.value, 1e-300), estimate.low, estimate.high
    return math.log(value / low) if low and low > 0 else 0.0, math.log(high / value) if high else _OPEN_TAIL

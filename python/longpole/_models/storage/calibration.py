"""Holds the model to the rounds that were measured. Shifts and errors are in logarithms."""

import math
from dataclasses import dataclass, replace

import numpy as np

from longpole._base.samples import Floats
from longpole._models.predictor import Question
from longpole._models.storage.levels import Level
from longpole._models.storage.model import StorageModel
from longpole._models.storage.rounds import QUARTILES_IN_SDS, Rounds

# Rounds settle their median if its 95% interval reaches at most this far. If not, the model is weighed in.
_SETTLED = 0.25
# How far off the model alone may be at a level that it was fitted to.
_MODEL_ERROR = 0.3
# So many rounds beyond a quantile can show that the model's tail is too heavy. Fewer show only the opposite.
ENOUGH_BEYOND = 3


@dataclass(frozen=True)
class Correction:
    shift: float
    """From the model's median to the measured one."""
    error: float
    """Half the width of the shift's 95% interval."""
    extra_variance: Floats
    """By quantile: its squared distance from the median in the rounds, less that in the model."""
    rounds: float
    """How many stand behind it."""
    is_measurement: bool = False

    def towards(self, other: "Correction", share: float) -> "Correction":
        return Correction(
            self.shift + share * (other.shift - self.shift),
            self.error + share * (other.error - self.error),
            self.extra_variance + share * (other.extra_variance - self.extra_variance),
            self.rounds + share * (other.rounds - self.rounds),
        )


class Calibration:
    def __init__(self, model: StorageModel) -> None:
        self._model = model
        self.levels = [level for level in model.levels if level.finishes is not None]
        self._known: dict[tuple[Level, int, tuple[float, ...]], Correction] = {}

    @property
    def drift(self) -> float:
        """The standard deviation of the highest level's rounds, less what the model's own chance explains."""
        if not self.levels:
            return 0.0
        top = self.levels[-1]
        quartiles = Question(top.count, probabilities=(0.25, 0.75))
        lower, upper = self._model.quantiles(quartiles, self._model.setup(top.hosts), intervals=False)
        explained = math.log(max(upper.value, 1e-300) / max(lower.value, 1e-300)) / QUARTILES_IN_SDS
        return math.sqrt(max(Rounds(top.waits()).spread ** 2 - explained**2, 0))

    def correction(self, question: Question) -> Correction:
        """At a measured level it makes the answer the measurement. The median must be among the quantiles."""
        requests = question.requests
        if not self.levels:
            return Correction(0.0, _MODEL_ERROR / 3, np.zeros(len(question.probabilities)), 0)
        below = next((level for level in reversed(self.levels) if level.count <= requests), self.levels[0])
        above = next((level for level in self.levels if level.count >= requests), self.levels[-1])
        nearest = self._at(below, question)
        if below is not above:
            share = math.log(requests / below.count) / math.log(above.count / below.count)
            return nearest.towards(self._at(above, question), share)
        if below.count == requests:
            return nearest
        # What chance explains of the shift fades with the distance from the level, and the rest stays.
        nearness = min(requests / below.count, below.count / requests)
        lasting = max(1 - (nearest.error / 2 / nearest.shift) ** 2, 0) if nearest.shift else 0.0
        kept = lasting + (1 - lasting) * nearness
        error = max(nearest.error * kept, Rounds.of_bulk(below).error)
        return replace(
            nearest,
            shift=nearest.shift * kept,
            error=error,
            # Far from the level the model's own variance is much smaller, and this would cancel all of it.
            extra_variance=np.maximum(nearest.extra_variance, nearest.extra_variance * nearness),
            rounds=nearest.rounds * nearness,
            is_measurement=False,
        )

    def _at(self, level: Level, question: Question) -> Correction:
        stragglers = min(round(question.stragglers * level.count / question.requests), level.count - 1)
        if (key := (level, stragglers, question.probabilities)) not in self._known:
            self._known[key] = self._compare(*key)
        return self._known[key]

    def _compare(self, level: Level, stragglers: int, quantiles: tuple[float, ...]) -> Correction:
        rounds, middle = Rounds(level.waits(stragglers)), quantiles.index(0.5)
        asked = Question(level.count, stragglers, probabilities=tuple(map(rounds.within_reach, quantiles)))
        estimates = self._model.quantiles(asked, self._model.setup(level.hosts), intervals=False)
        modelled = np.log([max(estimate.value, 1e-300) for estimate in estimates])
        real = np.array([rounds.log_quantile(quantile) for quantile in asked.probabilities])

        extra = (real - real[middle]) ** 2 - (modelled - modelled[middle]) ** 2
        is_seen = [rounds.count * min(quantile, 1 - quantile) >= ENOUGH_BEYOND for quantile in quantiles]
        weight = 1 / (1 + max(rounds.error**2 - _SETTLED**2, 0) / _MODEL_ERROR**2)
        return Correction(
            shift=weight * float(real[middle] - modelled[middle]),
            error=rounds.error * math.sqrt(weight),
            extra_variance=np.where(is_seen, extra, np.maximum(extra, 0)),
            rounds=rounds.count,
            is_measurement=weight == 1,
        )

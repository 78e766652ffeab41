"""What the measured rounds of one level say by themselves, however few they are."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from longpole import _native
from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._models.intervals import level_margin, quantile
from longpole._models.storage.levels import Level, bulk_times
from longpole._models.summary import correlation_time

# Until rounds show their own spread, it is taken to be this, with the weight of so many rounds.
_USUAL_SPREAD = 0.15
_USUAL_ROUNDS = 2
QUARTILES_IN_SDS = 1.349
_RAREST = 0.01


class Rounds:
    def __init__(self, waits: Floats) -> None:
        self._logs, self.count = np.log(np.maximum(waits, 1e-300)), len(waits)

    @classmethod
    def of_bulk(cls, level: Level) -> "Rounds":
        assert level.finishes is not None
        return cls(bulk_times(level.finishes))

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the logarithms, from their quartiles."""
        lower, upper = np.quantile(self._logs, [0.25, 0.75], method="hazen")
        own, weight = (upper - lower) / QUARTILES_IN_SDS, self.count - 1
        return math.sqrt((weight * own**2 + _USUAL_ROUNDS * _USUAL_SPREAD**2) / (weight + _USUAL_ROUNDS))

    @cached_property
    def error(self) -> float:
        """Of the logarithm of the median: half the width of its 95% interval."""
        independent = max(self.count / correlation_time(self._logs), 1)
        critical = _native.student_isf(0.025, independent + _USUAL_ROUNDS)
        return critical * self.spread * math.sqrt(math.pi / 2 / independent)

    def within_reach(self, level: float) -> float:
        """The nearest level of which so many rounds can say something."""
        rarest = min(_RAREST, 1 / self.count)
        return min(max(level, rarest), 1 - rarest)

    def log_quantile(self, level: float) -> float:
        """Beyond the slowest round, a power law that has the slower half's mean excess."""
        excess = 2 * float(np.maximum(self._logs - np.median(self._logs), 0).mean())
        further = max(-math.log(2 * self.count * (1 - level)), 0)
        return float(np.quantile(self._logs, level, method="hazen")) + excess * further

    def quantiles(self, levels: Iterable[float]) -> dict[str, Estimate]:
        return {str(level): self._quantile(level) for level in levels}

    def _quantile(self, level: float) -> Estimate:
        margin = level_margin(level, self.count) + 1 / self.count
        logs = quantile(self._logs, level, margin)
        ends = (logs.value - self.error, logs.value + self.error) if level == 0.5 else (logs.low, logs.high)
        return Estimate(math.exp(logs.value), *(None if end is None else math.exp(end) for end in ends))

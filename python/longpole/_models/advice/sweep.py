"""The time for one target to serve requests of any size, with its bootstrap replicates.

Every array has a row for the estimate, and then one for each replicate.
"""

import bisect
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from longpole._base.samples import Floats
from longpole._models.method import Method
from longpole._models.summary import Prepared

# Chances of being exceeded, from near one to near zero: even steps in the log-odds.
CHANCES = 1 / (1 + np.exp(np.linspace(-7.0, 30.0, 741)))


class Sweep:
    def __init__(self, by_size: Mapping[int, Prepared], method: Method) -> None:
        self.sizes = sorted(by_size)
        self._samples, self._method = by_size, method
        self._tables: dict[int, Floats] = {}

    def covers(self, size: float) -> bool:
        return self.sizes[0] <= size <= self.sizes[-1]

    def serving(self, size: float, requests: float, chance: float) -> Floats:
        """The time that ``requests`` of ``size`` bytes, one after another, exceed with this chance.

        The slowest of them is taken exactly, and the sum of the others as normal. For one request that is
        exact, and for many it holds under light and heavy tails alike.
        """
        table = self._table(size)
        requests = max(requests, 1.0)
        single = -np.expm1(np.log1p(-chance) / requests)
        position = np.interp(-np.log(single), -np.log(CHANCES), np.arange(len(CHANCES)))
        below = min(int(position), len(CHANCES) - 2)
        slowest: Floats = table[:, below] + (position - below) * (table[:, below + 1] - table[:, below])
        faster, weights = table[:, : below + 1], -np.gradient(CHANCES)[: below + 1]
        mean = np.average(faster, axis=1, weights=weights)
        variance = np.average((faster - mean[:, None]) ** 2, axis=1, weights=weights)
        deviations = max(-NormalDist().inv_cdf(chance), 0.0)
        spread = np.sqrt((slowest - mean) ** 2 + (requests - 1) * variance * deviations**2)
        return np.asarray(requests * mean + spread)

    def _table(self, size: float) -> Floats:
        """Quantiles are linear in size between measured sizes. Below the least, a request is no quicker."""
        if size <= self.sizes[0] or size in self._samples:
            return self._measured(max(int(size), self.sizes[0]))
        if size > self.sizes[-1]:
            return self._measured(self.sizes[-1]) * (size / self.sizes[-1])
        above = bisect.bisect(self.sizes, size)
        small, large = self.sizes[above - 1 : above + 1]
        share = (size - small) / (large - small)
        return (1 - share) * self._measured(small) + share * self._measured(large)

    def _measured(self, size: int) -> Floats:
        if size not in self._tables:
            predictor = self._samples[size].predictor(None, self._method.stream(self.sizes.index(size)))
            table = predictor.table(CHANCES).reshape(-1, len(CHANCES))
            # A replicate that had no fit is made up for by repeating another.
            self._tables[size] = table[np.arange(self._method.replicates + 1) % len(table)]
        return self._tables[size]

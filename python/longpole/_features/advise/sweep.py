"""The time for one target to serve a request of any size, with its bootstrap replicates."""

import bisect
from collections.abc import Mapping

from longpole._base.samples import Floats
from longpole._models.method import Method
from longpole._models.storage.curves import curves_of
from longpole._models.summary import Prepared


class Sweep:
    def __init__(self, by_size: Mapping[int, Prepared], method: Method) -> None:
        self.sizes = sorted(by_size)
        self._measured = {
            size: curves_of(by_size[size], method.stream(at)) for at, size in enumerate(self.sizes)
        }

    def covers(self, size: float) -> bool:
        return self.sizes[0] <= size <= self.sizes[-1]

    def curves(self, size: float) -> Floats:
        """Quantiles are linear in size between measured sizes. Below the least, a request is no quicker."""
        if size <= self.sizes[0] or size in self._measured:
            return self._measured[max(int(size), self.sizes[0])]
        if size > self.sizes[-1]:
            return self._measured[self.sizes[-1]] * (size / self.sizes[-1])
        above = bisect.bisect(self.sizes, size)
        small, large = self.sizes[above - 1 : above + 1]
        share = (size - small) / (large - small)
        return (1 - share) * self._measured[small] + share * self._measured[large]

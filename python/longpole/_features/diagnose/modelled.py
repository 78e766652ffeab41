"""Running times on storage of which there are samples, from the model that ``forecast`` uses."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from msgspec.structs import replace

from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.prices import PriceRange, Prices, half_size_of
from longpole._features.forecast.caveats import beyond_the_samples
from longpole._features.forecast.estimates import default_runs, simulate
from longpole._features.forecast.measurements import arrange
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Workload
from longpole._models.method import Method

# Only the median is needed, and that of many traces.
_FEWER_RUNS = 12


class Modelled:
    def __init__(self, samples: Samples, seed: int) -> None:
        self._measurements, self.warnings = arrange(samples)
        self._method = Method(replicates=0, seed=seed)
        self._outline = cache(lambda graph: Workload.of(graph).outline)
        self.half_size = next(filter(None, map(half_size_of, self._times_by_size())), None)

    def _times_by_size(self) -> Iterator[dict[float, float]]:
        for op in ("write", "read", None):
            for cached in (True, False, None):
                yield {
                    kind.size: float(np.median(levels[0].seconds)) * (1 - levels[0].sync_share)
                    for kind, levels in self._measurements.kinds.items()
                    if kind.size and (kind.op, kind.cached) == (op, cached)
                }

    def prices(self, calls: Calls) -> PriceRange:
        """Where the samples show how requests slow each other, the model's queue sets the limit."""
        known = PriceRange.around(self.half_size)
        has_crowds = any(levels[-1].count > 1 for levels in self._measurements.kinds.values())
        matches = Storage(self._measurements, self._outline(calls.graph), self._method).matches
        traced = sum(match.demand.traced_seconds for match in matches if match)
        slowdown = sum(match.seconds for match in matches if match) / traced if traced else 1
        streams = [known.hopeful.streams if has_crowds else each.streams for each in known]
        return PriceRange(
            *(Prices(each.half_size, count, slowdown) for each, count in zip(known, streams, strict=True))
        )

    def __call__(self, calls: Calls, prices: Prices) -> float:
        workload = Workload.of(calls.as_graph()[0])
        outline = workload.outline
        # Writers that a remedy adds stand for other hosts or files, and do not take turns to extend one.
        if not any(demand.shared and demand.grows for demand in self._outline(calls.graph).demands):
            own = (replace(demand, shared=demand.shared and not demand.grows) for demand in outline.demands)
            outline = replace(outline, demands=tuple(own))
        storage = Storage(self._measurements, outline, self._method, prices.half_size)
        runs = default_runs(workload) // _FEWER_RUNS
        return float(
            np.median(simulate(workload, storage.curves(), storage.setting(1, 1), self._method.seed, runs))
        )

    def caveats(self, calls: Calls, seconds: float) -> list[Caveat]:
        outline = self._outline(calls.graph)
        return beyond_the_samples(Storage(self._measurements, outline, self._method), outline, seconds, 0)

"""One kind of request, as the simulation draws it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats
from longpole._features.forecast.kinds import Kind
from longpole._features.forecast.measurements import ProbedLevel
from longpole._features.probe.options import MAPPED_OPS
from longpole._models.groups import Group
from longpole._models.memory import memory_time
from longpole._models.method import Method
from longpole._models.storage.contention import Crowding
from longpole._models.storage.curves import CHANCES, curves_of
from longpole._models.summary import Prepared, prepare

_MOVING_DATA = ("sync", "sync-appended", "flush", *MAPPED_OPS)
_NO_GAIN = 1.3
_NOTABLE_DRIFT = 0.1


class Source:
    def __init__(self, kind: Kind, levels: Sequence[ProbedLevel], method: Method) -> None:
        self.kind, self.crowding, self.levels, self._method = kind, Crowding(levels), levels, method
        self.limit = levels[0].pace

    @cached_property
    def typical(self) -> float:
        """The mean time alone, without the few slowest, whose luck would blur how it depends on size."""
        if self.limit:
            return self.limit.seconds
        alone = self.crowding.alone
        return max(float(np.minimum(alone, np.quantile(alone, 0.99)).mean()), 1e-12)

    @property
    def unthrottled(self) -> float:
        """The same without the stalls of a limit on the rate."""
        if not self.limit:
            return self.typical
        return float(np.clip(np.quantile(self.levels[0].seconds, 0.25), 1e-12, self.typical))

    @property
    def mean(self) -> float:
        """At all levels together."""
        return float(np.concatenate([level.seconds for level in self.levels]).mean())

    @property
    def sync_share(self) -> float:
        """Of the time of writes with O_DIRECT, what went to the sync that the probe adds."""
        return self.levels[0].sync_share

    @property
    def closing_share(self) -> float:
        return self.levels[0].closing_share

    @property
    def resource(self) -> str:
        """What its requests compete for."""
        if self.limit:
            return self.limit.limit
        if self._is_quick(self._usual if self.kind.reads else self.typical):
            return "memory"
        return "storage" if self.kind.transfers or self.kind.op in _MOVING_DATA else "metadata"

    @property
    def is_serial(self) -> bool:
        """Whether a crowd on one host got no more done than a lone client."""
        lone, top = self.levels[0], self.levels[-1]
        return top.count > lone.count == top.hosts == 1 and top.throughput < _NO_GAIN * lone.throughput

    @property
    def has_tail(self) -> bool:
        """Whether its slowest samples say anything of slower ones.

        If a cache answers most requests, the slow ones are its misses, or the scheduler's doing.
        """
        return not (self.limit or self._is_quick(min(self._usual, self.typical)) or self.levels[0].stall)

    @cached_property
    def _usual(self) -> float:
        """A client may ask its server now and then whether its copy still holds."""
        return float(np.median(self.crowding.alone)) if self.kind.cached else self.typical

    def _is_quick(self, seconds: float) -> bool:
        size = self.kind.size or 0 if self.kind.transfers else 0
        return seconds < memory_time(size, bypassed=self.kind.cached is False) and not self.levels[0].stall

    @cached_property
    def curves(self) -> Floats:
        """The time alone at each of ``CHANCES``: from the samples, and then from each bootstrap replicate."""
        shape = (1 + self._method.replicates, len(CHANCES))
        if self.limit:  # The stalls are the limit's work, and not the requests' own.
            return np.full(shape, self.unthrottled)
        if not self.has_tail:
            return np.broadcast_to(np.quantile(self.crowding.alone, 1 - CHANCES), shape)
        return curves_of(Group({}, self.crowding.alone), self._method)

    @cached_property
    def _prepared(self) -> Prepared:
        timed_out = sum(level.timed_out for level in self.levels)
        return prepare([Group({}, self.crowding.alone, timed_out=timed_out)], "s")[0][0]

    def warnings(self) -> list[Caveat]:
        if not self.has_tail:
            return []
        try:
            drift, warnings = self._prepared.summary.drift, self._prepared.warnings
        except InputError as cause:
            return [Caveat("few_samples", f"no tail is modelled, because {cause}")]
        drifts = drift and abs(drift.median_after - drift.median_before) > _NOTABLE_DRIFT * self.typical
        codes = ("timed_out", "few_samples", "drift") if drifts else ("timed_out", "few_samples")
        return [caveat for caveat in warnings if caveat.code in codes]

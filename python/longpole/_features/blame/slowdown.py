"""How many times slower a member is than its peers."""

import math
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._features.blame import strata
from longpole._models.intervals import ratio_to
from longpole._models.rank_tests import Codes


@dataclass(frozen=True)
class GroupedSamples:
    """Rows in time order, each with its member (a target or a host) and its stratum."""

    by: str
    names: tuple[str, ...]
    values: Floats
    members: Codes
    strata: Codes
    rows: Codes
    """Where each stands among all the samples."""

    @cached_property
    def rows_of(self) -> list[Codes]:
        return np.split(np.argsort(self.members, kind="stable"), np.cumsum(np.bincount(self.members))[:-1])


class PeerBaseline:
    """Every value over its stratum's median. Members set aside are measured, but are no one's peers."""

    def __init__(self, grouped: GroupedSamples, aside: Set[int], correlation_time: float) -> None:
        self._grouped, self._aside, self._correlation_time = grouped, aside, correlation_time
        healthy = ~np.isin(grouped.members, list(aside))
        self._ratios = strata.relative(grouped.values, grouped.strata, healthy)
        self._pool = np.sort(self._ratios[healthy & np.isfinite(self._ratios)])

    def ratios_of(self, member: int) -> Floats:
        ratios = self._ratios[self._grouped.rows_of[member]]
        return np.sort(ratios[np.isfinite(ratios)])

    def slowdown(self, member: int, level: float) -> Estimate:
        own = self.ratios_of(member)
        in_pool = own[:0] if member in self._aside else own
        others = len(self._pool) - len(in_pool)
        if not len(own) or not others:
            return Estimate(1.0, None, None)
        # Step over those of the member's own values that lie below the one wanted.
        wanted, skipped = min(int(level * others), others - 1), 0
        while skipped < (below := int(np.searchsorted(in_pool, self._pool[wanted + skipped], "right"))):
            skipped = below
        base = float(self._pool[wanted + skipped]) or math.nan
        return ratio_to(own, base, others, level, self._correlation_time)

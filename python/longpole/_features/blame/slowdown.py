"""How many times slower a member is than its peers."""

import math
from collections.abc import Set
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._features.blame import strata
from longpole._models.intervals import ratio_to
from longpole._models.rank_tests import Cells, Codes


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
    def sizes(self) -> Codes:
        """Each member's number of rows."""
        return np.bincount(self.members)

    @cached_property
    def _by_member(self) -> Codes:
        # numpy has a radix sort for small integers.
        return np.argsort(self.members.astype(np.min_scalar_type(len(self.sizes))), kind="stable")

    @cached_property
    def rows_of(self) -> list[Codes]:
        return np.split(self._by_member, np.cumsum(self.sizes)[:-1])

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.members, self.strata)

    @cached_property
    def ratios(self) -> Floats:
        """Every value over its stratum's median."""
        return strata.relative(self.values, self.strata, np.ones(len(self.values), bool))

    def without(self, aside: Set[int]) -> NDArray[np.bool_]:
        """Marks the rows of all other members."""
        return np.isin(np.arange(len(self.sizes)), list(aside), invert=True)[self.members]

    def by_member(self, marks: NDArray[np.bool_]) -> tuple[Codes, Codes]:
        """The marked rows, member by member, and their places in that order."""
        places = np.flatnonzero(marks[self._by_member])
        return self._by_member[places], places


class PeerBaseline:
    """Every value over its stratum's median. Members set aside are measured, but are no one's peers."""

    def __init__(self, grouped: GroupedSamples, aside: Set[int], correlation_time: float) -> None:
        self._grouped, self._aside, self._correlation_time = grouped, aside, correlation_time
        healthy = grouped.without(aside)
        self._ratios = strata.relative(grouped.values, grouped.strata, healthy) if aside else grouped.ratios
        self._pool = np.sort(self._ratios[strata.rows_where(healthy & np.isfinite(self._ratios))])
        self.ratios_of = cache(self._ratios_of)

    def _ratios_of(self, member: int) -> Floats:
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

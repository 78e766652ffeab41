"""Whether something else explains a suspect's slowness as well: its time, files, directories or partners.

A suspect stays one if it is slower than healthy peers that share the rival with it. Where there are none, it
stays one if it is slow in so many separate files (or periods, and so on) that they cannot all be to blame.
"""

import math
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._features.blame import strata
from longpole._features.blame.result import RankedMember
from longpole._features.blame.slowdown import GroupedSamples
from longpole._models.intervals import ratio_to
from longpole._models.rank_tests import Codes, mann_whitney_above

TIME = "time"
PAUSE = 8
"""A gap of so many times its usual one ends a member's period of activity."""


@dataclass(frozen=True)
class Rival:
    """One other explanation of the grouped samples. For time, ``codes`` count the distinct moments."""

    name: str
    grouped: GroupedSamples
    codes: Codes
    healthy: NDArray[np.bool_]

    @cached_property
    def _cells(self) -> Codes:
        shared = self.codes
        if self.name == TIME:  # rows with the same moment stay together
            is_new = np.diff(self.codes, prepend=-1) > 0
            shared = np.maximum.accumulate(strata.stretches(self.grouped.members) * is_new)
        return strata.combined([self.grouped.strata, shared], len(shared))

    @cached_property
    def _ratios(self) -> Floats:
        return strata.relative(self.grouped.values, self._cells, self.healthy)

    @cached_property
    def _units(self) -> Codes:
        """Each member's separate files or periods."""
        if self.name != TIME:
            return strata.combined([self.grouped.members, self.codes], len(self.codes))
        periods = np.zeros(len(self.codes), np.intp)
        for rows in self.grouped.rows_of:
            if len(gaps := np.diff(self.codes[rows])):
                periods[rows[1:]] = np.cumsum(gaps > PAUSE * max(np.median(gaps), 1))
        return strata.combined([self.grouped.members, periods], len(periods))

    def is_allowed_for(self) -> bool:
        """Whether the grouping has compared only rows that share it."""
        if self.name == TIME:
            return False
        some_code = np.zeros(self.grouped.strata.max() + 1, np.intp)
        some_code[self.grouped.strata] = self.codes
        return np.array_equal(some_code[self.grouped.strata], self.codes)

    def beside_peers(self, member: int, level: float) -> tuple[Estimate, bool]:
        """The slowdown where the rival is the same, and whether most healthy rows took part in that."""
        rows = self.grouped.rows_of[member]
        rows = self._among_others(rows) if self.name == TIME else rows
        rows = rows[np.isfinite(self._ratios[rows])]
        if not len(rows):
            return Estimate(math.nan, None, None), False
        peers = self._ratios[self.healthy & _shared_with(self._cells, rows)]
        alike = self.healthy & _shared_with(self.grouped.strata, rows)
        is_whole = 2 * len(peers) >= alike.sum() and 2 * len(rows) >= len(self.grouped.rows_of[member])
        base = float(np.quantile(peers, level, method="lower")) or math.nan
        return ratio_to(np.sort(self._ratios[rows]), base, len(peers), level), bool(is_whole)

    def _among_others(self, rows: Codes) -> Codes:
        """Without the periods in which the member was at work alone."""
        firsts = np.flatnonzero(np.diff(self._units[rows], prepend=-1))
        sizes, moments = np.diff(firsts, append=len(rows)), self.codes[self.healthy]
        others = np.searchsorted(moments, self.codes[rows[firsts + sizes - 1]], "right")
        others -= np.searchsorted(moments, self.codes[rows[firsts]])
        return np.compress(np.repeat(others >= np.minimum(sizes // 4, 5), sizes), rows)

    def chance(self, member: int, level: float) -> float:
        """That its units would rank so high among the healthy members', if each were one draw."""
        ratios = np.nan_to_num(strata.relative(self.grouped.values, self.grouped.strata, self.healthy), nan=1)
        if level == 0.5:
            scores = strata.medians(ratios, self._units, 0)
        else:
            slow = ratios > np.quantile(ratios[self.healthy], level, method="lower")
            scores = np.bincount(self._units, slow) / np.bincount(self._units)
        own = scores[np.unique(self._units[self.grouped.rows_of[member]])]
        return mann_whitney_above(own, np.sort(scores[np.unique(self._units[self.healthy])]))


def _shared_with(codes: Codes, rows: Codes) -> NDArray[np.bool_]:
    return (np.bincount(codes[rows], minlength=codes.max() + 1) > 0)[codes]


def rivals_of(grouped: GroupedSamples, columns: Mapping[str, Codes], suspects: Set[int]) -> Iterator[Rival]:
    healthy = grouped.without(suspects)
    for name, codes in columns.items():
        rival = Rival(name, grouped, codes[grouped.rows], healthy)
        if np.ptp(rival.codes) and not rival.is_allowed_for():
            yield rival


def examined(
    suspect: RankedMember, level: float, rivals: list[Rival], alpha: float, min_slowdown: float
) -> RankedMember:
    """With the ``verdict`` that is left when every rival has been heard."""
    undecided = None
    for rival in rivals:
        member = rival.grouped.names.index(suspect.name)
        beside, is_whole = rival.beside_peers(member, level)
        # A suspect at the threshold must not fall just because it is measured twice.
        is_enough = beside.value >= min(min_slowdown, suspect.slowdown**0.75)
        if is_enough and (is_whole or (beside.low or 0) > 1):
            if (
                suspect.statistic != "failures"
                and (beside.high or math.inf) * min_slowdown < suspect.slowdown
            ):
                suspect = _measured(suspect, beside)
        elif not is_enough and (beside.high or math.inf) < min_slowdown:
            return replace(_measured(suspect, beside), verdict="cleared", rival=rival.name, p_value=1.0)
        elif rival.chance(member, level) * len(rival.grouped.rows_of) > alpha:
            undecided = undecided or rival.name
    return replace(suspect, verdict="undecided", rival=undecided) if undecided else suspect


def _measured(ranked_member: RankedMember, slowdown: Estimate) -> RankedMember:
    ratios = {} if ranked_member.statistic == "failures" else {ranked_member.statistic: slowdown.value}
    return replace(ranked_member, slowdown=slowdown.value, interval=slowdown, ratios=ratios)

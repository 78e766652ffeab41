"""Compares each target with its peers, by ranks, so that a heavy tail that all share accuses no one."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from longpole import _native
from longpole._base.samples import Floats
from longpole._features.blame import strata
from longpole._features.blame.result import RankedMember
from longpole._features.blame.slowdown import GroupedSamples, PeerBaseline
from longpole._models.rank_tests import Cells, Codes, van_elteren
from longpole._models.summary import correlation_time

STATISTICS = {"median": 0.5, "p90": 0.9, "p99": 0.99, "p99.9": 0.999}
MAX_PASSES = 5


def judge(
    grouped: GroupedSamples, alpha: float, min_slowdown: float, tests: int
) -> tuple[list[RankedMember], list[RankedMember]]:
    """The suspects and the rest. ``tests`` is the number of comparisons in the whole family.

    A gross straggler hides a milder one, so the comparison is repeated without the suspects found.
    """
    findings: dict[int, tuple[str, float]] = {}
    fast = _unusually_fast(grouped, min_slowdown)
    for _ in range(MAX_PASSES):
        comparison = _Comparison(grouped, {*findings, *fast}, tests)
        found = dict(comparison.findings(alpha, min_slowdown))
        if not found or len(findings | found) + len(fast) >= np.count_nonzero(grouped.sizes):
            break
        findings |= found
    else:
        comparison = _Comparison(grouped, {*findings, *fast}, tests)
    ranked = {
        member: comparison.ranked_member(member, *findings.get(member, ("median", None)))
        for member in range(len(grouped.rows_of))
        if len(comparison.baseline.ratios_of(member))
    }
    suspects = [ranked_member for member, ranked_member in ranked.items() if member in findings]
    return suspects, [ranked_member for member, ranked_member in ranked.items() if member not in findings]


def _unusually_fast(grouped: GroupedSamples, factor: float) -> set[int]:
    """A minority that is faster, as a flash pool is, must not make suspects of everyone else."""
    ratios = np.where(np.isnan(grouped.ratios), 1.0, grouped.ratios)
    medians = strata.medians(ratios, grouped.members, 0)
    typical = np.nanquantile(medians, 0.5, method="lower")
    fast = medians * factor < typical
    # Where few share a stratum, a straggler's peers look fast beside it, and it would be left with none.
    rest = ~fast[grouped.cells.members]
    members = grouped.cells.members[rest]
    stranded = np.setdiff1d(members, members[strata.has_peers(members, grouped.cells.strata[rest])])
    return set() if len(stranded) else set(np.flatnonzero(fast).tolist())


class _Comparison:
    """One round of tests. Members set aside are measured against the rest, but are no one's peers."""

    def __init__(self, grouped: GroupedSamples, aside: set[int], tests: int) -> None:
        self._grouped, self._aside, self._tests = grouped, aside, tests
        healthy = strata.rows_where(grouped.without(aside))
        members, layers = grouped.members[healthy], grouped.strata[healthy]
        levels = strata.levels(grouped.values[healthy], layers)
        cells = grouped.cells.without(aside)
        self._correlation_time = _correlation_time(levels, members)
        self.baseline = PeerBaseline(grouped, aside, self._correlation_time)

        def above(level: float) -> NDArray[np.bool_]:
            slow = np.zeros(len(grouped.values), bool)
            slow[healthy] = levels > level
            return slow

        self._p_values = {
            name: van_elteren(levels, members, layers, cells, len(grouped.sizes), self._correlation_time)
            if level == 0.5
            else share_test(above(level), grouped, cells, self._correlation_time)
            for name, level in STATISTICS.items()
        }

    def findings(self, alpha: float, min_slowdown: float) -> Iterator[tuple[int, tuple[str, float]]]:
        """Each new suspect, with the first statistic in which it is slower both surely and by enough."""
        for member in set(range(len(self._grouped.rows_of))) - self._aside:
            sure = {name: p_value for name in STATISTICS if (p_value := self._p_value(member, name)) <= alpha}
            baseline = self._fair_baseline(member) if sure else self.baseline
            for name, p_value in sure.items():
                if baseline.slowdown(member, STATISTICS[name]).value >= min_slowdown:
                    yield member, (name, p_value)
                    break

    def _fair_baseline(self, member: int) -> PeerBaseline:
        """A member that fills much of its strata would drag their medians along, and look less slow."""
        cells = self._grouped.cells
        shared = np.isin(cells.strata, cells.strata[cells.members == member])
        if self._grouped.sizes[member] < 0.1 * cells.sizes[shared].sum():
            return self.baseline
        return PeerBaseline(self._grouped, {*self._aside, member}, self._correlation_time)

    def ranked_member(self, member: int, statistic: str, p_value: float | None) -> RankedMember:
        n = len(self.baseline.ratios_of(member))
        levels = {
            name: p for name, p in STATISTICS.items() if name == statistic or n * (1 - p) >= 2 or p == 0.5
        }
        ratios = {name: self.baseline.slowdown(member, level) for name, level in levels.items()}
        return RankedMember(
            name=self._grouped.names[member],
            by=self._grouped.by,
            verdict="alike" if p_value is None else "suspect",
            n=n,
            slowdown=ratios[statistic].value,
            statistic=statistic,
            interval=ratios[statistic],
            ratios={name: ratio.value for name, ratio in ratios.items()},
            p_value=min(self._p_value(member, name) for name in STATISTICS) if p_value is None else p_value,
        )

    def _p_value(self, member: int, statistic: str) -> float:
        return min(1.0, float(self._p_values[statistic][member]) * self._tests)


def share_test(
    slow: NDArray[np.bool_], grouped: GroupedSamples, cells: Cells, correlation_time: float = 1
) -> Floats:
    """Whether a member holds more than its share of the slow requests, by the binomial distribution."""
    (rows, places), count = grouped.by_member(slow), len(grouped.sizes)
    owners, sizes = grouped.members[rows], np.bincount(cells.strata, cells.sizes)
    rate = np.bincount(grouped.strata[rows], minlength=len(sizes)) / np.maximum(sizes, 1)
    shares = np.bincount(cells.members, rate[cells.strata] * cells.sizes, count) / max(len(rows), 1)
    bursts = np.maximum(_peers_burst_size(owners, places, count), correlation_time)
    held, totals = np.bincount(owners, minlength=count) / bursts, np.ceil(len(rows) / bursts)
    return np.array(
        [
            _native.binomial_sf(int(own) - 1, int(total), min(share, 1.0)) if own >= 1 else 1.0
            for own, total, share in zip(held, totals, shares, strict=True)
        ]
    )


def take_turns(members: Codes) -> bool:
    """Whether the members were measured side by side, and not one after another."""
    return _share_stretches(members, strata.stretches(members))


def _share_stretches(members: Codes, stretch: Codes) -> bool:
    firsts = np.searchsorted(stretch, np.arange(stretch[-1] + 1))
    is_shared = np.minimum.reduceat(members, firsts) != np.maximum.reduceat(members, firsts)
    return bool(np.diff(firsts, append=len(members))[is_shared].sum() > len(members) / 2)


def _correlation_time(levels: Floats, members: Codes) -> float:
    """How many consecutive requests of a typical member are worth one."""
    stretch, present = strata.stretches(members), np.flatnonzero(np.bincount(members))
    # What all members share in time cancels out.
    shared = np.bincount(stretch, levels) / np.bincount(stretch) * _share_stretches(members, stretch)
    rows = (np.flatnonzero(members == member) for member in present[:: math.ceil(len(present) / 9)])
    times = [correlation_time(levels[own] - shared[stretch[own]]) for own in rows]
    return sorted(times)[(len(times) - 1) // 2]


def _peers_burst_size(owners: Codes, places: Codes, count: int) -> Floats:
    """For each member, the size of the burst that a slow request of another member typically belongs to."""
    firsts = np.flatnonzero((np.diff(places, prepend=-2) > 1) | (np.diff(owners, prepend=-1) != 0))
    sizes = np.diff(firsts, append=len(places))
    requests, squares = (np.bincount(owners[firsts], sizes**power, count) for power in (1, 2))
    return np.asarray(np.maximum((squares.sum() - squares) / np.maximum(requests.sum() - requests, 1), 1.0))

"""Compares each target with its peers, by ranks, so that a heavy tail that all share accuses no one."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from longpole import _native
from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._models.blame import strata
from longpole._models.blame.result import Standing
from longpole._models.blame.strata import Codes

STATISTICS = {"median": 0.5, "p90": 0.9, "p99": 0.99}
MAX_PASSES = 5


@dataclass(frozen=True)
class Contest:
    """Rows in time order, each with its member (a target or a host) and its stratum."""

    by: str
    names: tuple[str, ...]
    values: Floats
    members: Codes
    strata: Codes


def judge(
    contest: Contest, alpha: float, min_slowdown: float, tests: int
) -> tuple[list[Standing], list[Standing]]:
    """The suspects and the rest. ``tests`` is the number of comparisons in the whole family.

    A gross straggler hides a milder one, so the comparison is repeated without the suspects found.
    """
    rows_of = np.split(
        np.argsort(contest.members, kind="stable"), np.cumsum(np.bincount(contest.members))[:-1]
    )
    findings: dict[int, tuple[str, float]] = {}
    fast = _unusually_fast(contest, min_slowdown)
    for _ in range(MAX_PASSES):
        comparison = _Comparison(contest, rows_of, {*findings, *fast}, tests)
        found = dict(comparison.findings(alpha, min_slowdown))
        if not found or len(findings | found) + len(fast) >= np.count_nonzero(
            [len(rows) for rows in rows_of]
        ):
            break
        findings |= found
    else:
        comparison = _Comparison(contest, rows_of, {*findings, *fast}, tests)
    standings = {
        member: comparison.standing(member, *findings.get(member, ("median", None)))
        for member in range(len(rows_of))
        if len(comparison.ratios_of(member))
    }
    suspects = [standing for member, standing in standings.items() if member in findings]
    return suspects, [standing for member, standing in standings.items() if member not in findings]


def _unusually_fast(contest: Contest, factor: float) -> set[int]:
    """A minority that is faster, as a flash pool is, must not make suspects of everyone else."""
    ratios = strata.relative(contest.values, contest.strata, np.ones(len(contest.values), bool))
    medians = strata.medians(np.nan_to_num(ratios, nan=1.0), contest.members, 0)
    typical = np.nanquantile(medians, 0.5, method="lower")
    return set(np.flatnonzero(medians * factor < typical).tolist())


class _Comparison:
    """One round of tests. Members set aside are measured against the rest, but are no one's peers."""

    def __init__(self, contest: Contest, rows_of: list[Codes], aside: set[int], tests: int) -> None:
        self._contest, self._rows_of, self._aside, self._tests = contest, rows_of, aside, tests
        healthy = ~np.isin(contest.members, list(aside))
        self._ratios = strata.relative(contest.values, contest.strata, healthy)
        self._pool = np.sort(self._ratios[healthy & np.isfinite(self._ratios)])
        members, layers = contest.members[healthy], contest.strata[healthy]
        levels = strata.levels(contest.values[healthy], layers)
        self._correlation_time = _correlation_time(levels, members)
        self._p_values = {
            name: self._rank_test(levels, members, layers)
            if level == 0.5
            else self._tail_test(levels > level, members, layers)
            for name, level in STATISTICS.items()
        }

    def findings(self, alpha: float, min_slowdown: float) -> Iterator[tuple[int, tuple[str, float]]]:
        """Each new suspect, with the first statistic in which it is slower both surely and by enough."""
        for member in set(range(len(self._rows_of))) - self._aside:
            for name, level in STATISTICS.items():
                p_value = self._p_value(member, name)
                if p_value <= alpha and self._slowdown(member, level).value >= min_slowdown:
                    yield member, (name, p_value)
                    break

    def standing(self, member: int, statistic: str, p_value: float | None) -> Standing:
        n = len(self.ratios_of(member))
        levels = {
            name: p for name, p in STATISTICS.items() if name == statistic or n * (1 - p) >= 2 or p == 0.5
        }
        ratios = {name: self._slowdown(member, level) for name, level in levels.items()}
        return Standing(
            name=self._contest.names[member],
            by=self._contest.by,
            n=n,
            slowdown=ratios[statistic].value,
            statistic=statistic,
            interval=ratios[statistic],
            ratios={name: ratio.value for name, ratio in ratios.items()},
            p_value=min(self._p_value(member, name) for name in STATISTICS) if p_value is None else p_value,
        )

    def ratios_of(self, member: int) -> Floats:
        ratios = self._ratios[self._rows_of[member]]
        return np.sort(ratios[np.isfinite(ratios)])

    def _p_value(self, member: int, statistic: str) -> float:
        return min(1.0, float(self._p_values[statistic][member]) * self._tests)

    def _slowdown(self, member: int, level: float) -> Estimate:
        own = self.ratios_of(member)
        others = len(self._pool) - (0 if member in self._aside else len(own))
        if not len(own) or not others:
            return Estimate(math.nan, None, None)

        def of_others(p: float) -> float:
            if member in self._aside:
                return _order_statistic(self._pool, p)
            # The pool holds the member's own values too, so step over those below the one wanted.
            wanted, skipped = min(int(p * others), others - 1), 0
            while (below := int(np.searchsorted(own, self._pool[wanted + skipped], "right"))) > skipped:
                skipped = below
            return float(self._pool[wanted + skipped])

        # Each side's own uncertainty, in probability, combines as that of two independent samples.
        spread = 1.96 * math.sqrt(level * (1 - level) * self._correlation_time * (1 / len(own) + 1 / others))
        base = of_others(level) or math.nan
        low, high = (
            _order_statistic(own, p) / base if 0 < p < 1 else None for p in (level - spread, level + spread)
        )
        return Estimate(float(np.quantile(own, level, method="hazen")) / base, low, high)

    def _rank_test(self, levels: Floats, members: Codes, layers: Codes) -> Floats:
        """Wilcoxon's test within each stratum, summed (van Elteren, 1960). One-sided."""
        count, sizes = len(self._rows_of), np.bincount(layers)
        _, cell, in_cell = np.unique(layers * count + members, return_inverse=True, return_counts=True)
        spread = np.bincount(layers, (levels - 0.5) ** 2) / np.maximum(sizes * (sizes - 1.0), 1)
        variance = np.bincount(members, spread[layers] * (sizes[layers] - in_cell[cell]), count)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = np.bincount(members, levels - 0.5, count) / np.sqrt(variance * self._correlation_time)
        return np.array(
            [0.5 * math.erfc(score / math.sqrt(2)) if math.isfinite(score) else 1.0 for score in z]
        )

    def _tail_test(self, slow: NDArray[np.bool_], members: Codes, layers: Codes) -> Floats:
        """Whether a member holds more than its share of the slow requests, by the binomial distribution."""
        count = len(self._rows_of)
        rate = np.bincount(layers, slow) / np.maximum(np.bincount(layers), 1)
        shares = np.bincount(members, rate[layers], count) / max(slow.sum(), 1)
        held = np.bincount(members, slow, count) / self._correlation_time
        total = math.ceil(slow.sum() / self._correlation_time)
        return np.array(
            [
                _native.binomial_sf(int(own) - 1, total, min(share, 1.0)) if own >= 1 else 1.0
                for own, share in zip(held, shares, strict=True)
            ]
        )


def _order_statistic(ordered: Floats, p: float) -> float:
    return float(ordered[min(int(p * len(ordered)), len(ordered) - 1)])


def _correlation_time(levels: Floats, members: Codes) -> float:
    """How many consecutive requests of a typical member are worth one. What all share in time cancels out."""
    present = np.unique(members)
    stretch = np.arange(len(levels)) // (8 * len(present))
    own = levels - (np.bincount(stretch, levels) / np.bincount(stretch))[stretch]
    times = []
    for member in present[:: math.ceil(len(present) / 9)]:
        with suppress(_native.Unusable):
            summary = _native.Sample(own[members == member]).summary()
            times.append(msgspec.json.decode(summary)["correlation_time"])
    return float(sorted(times)[(len(times) - 1) // 2]) if times else 1.0

"""Tests that use only counts or the order of the values, so that no straggler can sway them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats

Codes = NDArray[np.intp]

MAX_EXACT = 30
"""Up to this many values in all, every way of dealing them to the two sides is counted."""
TAIL_SHARES = ((10_000, 0.001), (1000, 0.01), (20, 0.1))
"""From this many independent values on each side, the tail is this share of them."""


def midranks(values: Floats) -> Floats:
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - (ties - 1) / 2)[places], dtype=float)


def mann_whitney(before: Floats, after: Floats, inflation: float = 1) -> tuple[float, float]:
    """The chance that a value after is the larger, and the two-sided p. Correlation inflates the variance."""
    ranks = midranks(np.r_[before, after])
    total, pairs = len(ranks), len(before) * len(after)
    excess = float(ranks[len(before) :].sum()) - len(after) * (total + 1) / 2
    if total <= MAX_EXACT and inflation == 1:
        p = _exact_p(ranks, len(after), excess)
    else:
        deviation = math.sqrt(float(ranks.var()) * pairs / (total - 1) * inflation)
        p = 2 * _normal_sf(max(abs(excess) - 0.5, 0) / deviation) if deviation else 1.0
    return 0.5 + excess / pairs, p


def _exact_p(ranks: Floats, drawn: int, excess: float) -> float:
    doubled = np.rint(2 * ranks).astype(int)  # tied ranks end in a half
    ways = np.zeros((drawn + 1, doubled.sum() + 1))
    ways[0, 0] = 1
    for rank in doubled:
        ways[1:, rank:] += ways[:-1, :-rank]
    excesses = np.arange(ways.shape[1]) / 2 - drawn * (len(ranks) + 1) / 2
    return float(ways[drawn, np.abs(excesses) >= abs(excess)].sum() / ways[drawn].sum())


def _normal_sf(z: float) -> float:
    return 0.5 * math.erfc(z / math.sqrt(2))


def mann_whitney_above(own: Floats, others: Floats) -> float:
    """Mann and Whitney's one-sided p, for sorted ``others``.

    Its normal form is far too large for a few that lead the field.
    """
    k, n = len(own), len(others)
    below, up_to = (int(np.searchsorted(others, own, side).sum()) for side in ("left", "right"))
    z = (below + up_to - k * n) / 2 / math.sqrt(k * n * (k + n + 1) / 12)
    losses = k * n - below
    log_bound = (
        math.lgamma(losses + k + 1) - math.lgamma(losses + 1) - math.lgamma(n + k + 1) + math.lgamma(n + 1)
    )
    return min(math.exp(min(log_bound, 0)), _normal_sf(z) if k > 1 else 1)


def renumbered(codes: Codes) -> Codes:
    """From zero up without gaps, in the same order. Counting is quicker than sorting, if there is room."""
    if codes.max(initial=0) > 4 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    occurs = np.bincount(codes) > 0
    return codes if occurs.all() else (np.cumsum(occurs) - 1)[codes]


@dataclass(frozen=True)
class Cells:
    """Each combination of a member and a stratum that occurs, and its number of rows."""

    members: Codes
    strata: Codes
    sizes: Codes

    @classmethod
    def of(cls, members: Codes, strata: Codes) -> "Cells":
        count = int(members.max()) + 1
        codes, sizes = np.unique(strata * count + members, return_counts=True)
        return cls(codes % count, codes // count, sizes)

    def without(self, members: Collection[int]) -> "Cells":
        kept = np.isin(self.members, list(members), invert=True)
        return Cells(self.members[kept], self.strata[kept], self.sizes[kept])


def van_elteren(
    levels: Floats, members: Codes, strata: Codes, cells: Cells, count: int, inflation: float
) -> Floats:
    """For each of ``count`` members, the one-sided p of Wilcoxon's test within each stratum, summed.

    ``levels`` are the ranks within strata, between zero and one (van Elteren, 1960).
    """
    sizes, centred = np.bincount(cells.strata, cells.sizes), levels - 0.5
    spread = np.bincount(strata, centred**2) / np.maximum(sizes * (sizes - 1.0), 1)
    of_cells = spread[cells.strata] * (sizes[cells.strata] - cells.sizes) * cells.sizes
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.bincount(members, centred, count) / np.sqrt(
            np.bincount(cells.members, of_cells, count) * inflation
        )
    return np.array([_normal_sf(score) if math.isfinite(score) else 1.0 for score in z])


def tail_share(n: float) -> float | None:
    return next((share for least, share in TAIL_SHARES if n >= least), None)


def tail_test(before: Floats, after: Floats, share: float, inflation: float = 1) -> tuple[float, float]:
    """Who owns the largest ``share`` of all values: after's excess, and the two-sided p."""
    cut = np.quantile(np.r_[before, after], 1 - share, method="lower")
    return fisher((int((before > cut).sum()), len(before)), (int((after > cut).sum()), len(after)), inflation)


def fisher(before: tuple[int, int], after: tuple[int, int], inflation: float = 1) -> tuple[float, float]:
    """Fisher's test of two shares, each a count and its total: after's excess, and the two-sided p."""
    total, drawn, beyond_before, beyond_after = (
        round(count / inflation) for count in (before[1] + after[1], after[1], before[0], after[0])
    )
    beyond = min(beyond_before + beyond_after, total)
    one_sided = min(hypergeometric_tails(total, beyond, drawn, beyond_after))
    return beyond_after - beyond * drawn / total, min(1.0, 2 * one_sided)


def hypergeometric_tails(total: int, marked: int, drawn: int, seen: int) -> tuple[float, float]:
    """The chances that at most, and at least, ``seen`` of the ``drawn`` are among the ``marked``."""
    counts = np.arange(max(0, marked + drawn - total), min(marked, drawn) + 1, dtype=float)
    steps = (marked - counts) * (drawn - counts) / ((counts + 1) * (total - marked - drawn + counts + 1))
    logs = np.r_[0, np.cumsum(np.log(steps[:-1]))]
    chances = np.exp(logs - logs.max())
    chances /= chances.sum()
    return float(chances[counts <= seen].sum()), float(chances[counts >= seen].sum())


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction, which holds however the metrics depend on one another. NaN is no test."""
    p = np.array(p_values)
    rising = np.argsort(p)[: np.isfinite(p).sum()]
    p[rising] = np.minimum(1, np.maximum.accumulate(p[rising] * np.arange(len(rising), 0, -1)))
    return [float(value) for value in p]

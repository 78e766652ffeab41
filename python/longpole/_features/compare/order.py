"""Tests that use only the order of the values, so that no straggler can sway them."""

import math

import numpy as np

from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._features.compare.means import percent_change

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
        p = _normal_p(excess, deviation)
    return 0.5 + excess / pairs, p


def _exact_p(ranks: Floats, drawn: int, excess: float) -> float:
    doubled = np.rint(2 * ranks).astype(int)  # tied ranks end in a half
    ways = np.zeros((drawn + 1, doubled.sum() + 1))
    ways[0, 0] = 1
    for rank in doubled:
        ways[1:, rank:] += ways[:-1, :-rank]
    excesses = np.arange(ways.shape[1]) / 2 - drawn * (len(ranks) + 1) / 2
    return float(ways[drawn, np.abs(excesses) >= abs(excess)].sum() / ways[drawn].sum())


def _normal_p(excess: float, deviation: float) -> float:
    return math.erfc(max(abs(excess) - 0.5, 0) / deviation / math.sqrt(2)) if deviation else 1.0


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
    counts = np.arange(max(0, beyond + drawn - total), min(beyond, drawn) + 1, dtype=float)
    steps = (beyond - counts) * (drawn - counts) / ((counts + 1) * (total - beyond - drawn + counts + 1))
    logs = np.r_[0, np.cumsum(np.log(steps[:-1]))]
    chances = np.exp(logs - logs.max())
    one_sided = min(chances[counts <= beyond_after].sum(), chances[counts >= beyond_after].sum())
    return beyond_after - beyond * drawn / total, min(1.0, 2 * float(one_sided / chances.sum()))


def quantile(values: Floats, level: float, inflation: float = 1) -> Estimate:
    """With an interval between two order statistics, and no end where the values do not reach."""
    reach = 1.96 * math.sqrt(level * (1 - level) * inflation / len(values))
    ends = [level, *np.clip([level - reach, level + reach], 0, 1)]
    value, low, high = map(float, np.quantile(values, ends, method="hazen"))
    return Estimate(value, low if ends[1] > 0 else None, high if ends[2] < 1 else None)


def quantile_change(before: Estimate, after: Estimate) -> Estimate:
    """In percent. The two sides' uncertainties add in squares, as ratios."""
    value = percent_change(before.value, after.value)

    def end(sign: int, of_before: float | None, of_after: float | None) -> float | None:
        if of_before is None or of_after is None or min(before.value, after.value, of_before, of_after) <= 0:
            return None
        reach = math.hypot(math.log(of_before / before.value), math.log(of_after / after.value))
        return percent_change(before.value, after.value * math.exp(sign * reach))

    return Estimate(value, end(-1, before.high, after.low), end(1, before.low, after.high))

"""Intervals of quantiles, shares and ratios. All are at 95%."""

import math

import numpy as np

from longpole._base.results import Estimate
from longpole._base.samples import Floats

Z = 1.96


def level_margin(level: float, n: float) -> float:
    """How far the level of a quantile of ``n`` independent values may lie from ``level``."""
    return Z * math.sqrt(level * (1 - level) / n)


def quantile(values: Floats, level: float, margin: float) -> Estimate:
    """With an interval between two order statistics, and no end where the values do not reach."""
    ends = [level, *np.clip([level - margin, level + margin], 0, 1)]
    value, low, high = map(float, np.quantile(values, ends, method="hazen"))
    return Estimate(value, low if ends[1] > 0 else None, high if ends[2] < 1 else None)


def ratio_to(own: Floats, base: float, others: int, level: float, correlation_time: float = 1) -> Estimate:
    """A quantile of the sorted ``own`` over ``base``, which is that of so many ``others``."""
    # Each side's own uncertainty, in probability, combines as that of two independent samples.
    spread = level_margin(level, 1 / (correlation_time * (1 / len(own) + 1 / others)))
    low, high = (
        float(own[int(p * len(own))]) / base if 0 < p < 1 else None for p in (level - spread, level + spread)
    )
    place = min(max(level * len(own) - 0.5, 0), len(own) - 1)  # Hazen's rule
    below, above = own[math.floor(place)], own[math.ceil(place)]
    return Estimate(float(below + place % 1 * (above - below)) / base, low, high)


def ratio(one: Estimate, other: Estimate) -> Estimate:
    """Of two estimates whose errors are independent. These add in squares, as logarithms."""
    value = one.value / other.value if other.value else math.nan

    def end(sign: int, of_one: float | None, of_other: float | None) -> float | None:
        if of_one is None or of_other is None or min(one.value, other.value, of_one, of_other) <= 0:
            return None
        return value * math.exp(
            sign * math.hypot(math.log(of_one / one.value), math.log(of_other / other.value))
        )

    return Estimate(value, end(-1, one.low, other.high), end(1, one.high, other.low))


def percent_change(before: float, after: float) -> float:
    return 100 * (after - before) / abs(before) if before else math.nan if after else 0.0


def quantile_change(before: Estimate, after: Estimate) -> Estimate:
    """In percent."""
    times = ratio(after, before)
    low, high = (None if end is None else percent_change(1, end) for end in (times.low, times.high))
    return Estimate(percent_change(before.value, after.value), low, high)


def wilson(share: float, n: int, z: float) -> float:
    """An end of the interval of a share: the lower for a ``z`` of ``-Z``."""
    spread = z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    return min(max((share + z * z / (2 * n) + spread) / (1 + z * z / n), 0.0), 1.0)

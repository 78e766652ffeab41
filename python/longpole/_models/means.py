"""Welch's test of two means, and the interval of their ratio that agrees with it."""

import math
from dataclasses import dataclass

from longpole._base.results import Estimate, Result
from longpole._models.intervals import percent_change
from longpole._native import student_isf, student_sf

POWER = 0.8


@dataclass(frozen=True)
class Mean:
    value: float
    sd: float
    n: float
    """How many independent values it is worth."""

    @property
    def error(self) -> float:
        return self.sd / math.sqrt(self.n)


@dataclass(frozen=True)
class Welch(Result):
    """Two-sided, and of this metric alone. ``t`` is positive if the mean rose. NaN if there is no test."""

    t: float
    df: float
    p: float


def welch(before: Mean, after: Mean) -> Welch:
    error = math.hypot(before.error, after.error)
    if min(before.n, after.n) < 2 or not error:
        return Welch(math.nan, math.nan, math.nan)
    t = (after.value - before.value) / error
    df = 1 / sum((side.error / error) ** 4 / (side.n - 1) for side in (before, after))
    return Welch(t, df, min(1.0, 2 * student_sf(abs(t), df)))


def change(before: Mean, after: Mean) -> Estimate:
    """In percent of before, by Fieller's method. It leaves out zero just when Welch's p is under 0.05."""
    value, df = percent_change(before.value, after.value), welch(before, after).df
    if math.isnan(value) or math.isnan(df) or not before.value:
        return Estimate(value, None, None)
    ratio = after.value / before.value
    blur, spread = (student_isf(0.025, max(df, 1)) * side.error / before.value for side in (before, after))
    if abs(blur) >= 1:  # the mean before may as well be zero
        return Estimate(value, None, None)
    reach = math.hypot(ratio * blur, spread * math.sqrt(1 - blur**2))
    ends = ((ratio + sign * reach) / (1 - blur**2) for sign in (-1, 1))
    low, high = sorted(math.copysign(100, before.value) * (end - 1) for end in ends)
    return Estimate(value, low, high)


def change_of_average(before: Mean, after: Mean, of_before: Estimate) -> Estimate:
    def rebased(percent: float | None) -> float | None:
        if percent is None:
            return None
        average = 1 + math.copysign(1, before.value) * percent / 200
        return percent / average if average > 0 else None

    average = (before.value + after.value) / 2
    value = 2 * percent_change(average, after.value)
    return Estimate(value, rebased(of_before.low), rebased(of_before.high))


def detectable(before: Mean, after: Mean, alpha: float) -> float:
    """In percent of before: the true change that a test at ``alpha`` finds with the chance ``POWER``."""
    df = welch(before, after).df
    if math.isnan(df) or not before.value:
        return math.nan
    errors = student_isf(alpha / 2, max(df, 1)) + student_isf(1 - POWER, max(df, 1))
    return 100 * errors * math.hypot(before.error, after.error) / abs(before.value)

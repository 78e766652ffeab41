"""How numbers are put into words."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from longpole._base.results import Estimate
from longpole._base.units import format_number, format_value, readable_unit

_HEAVY = {10: 3.5, 100: 7.0, 1000: 10.0}
"""Medians: about what an exponential distribution reaches, once in so many."""
_LIGHT = 2.0


def interval(estimate: Estimate, unit: str | None = None) -> str:
    """Such as "1.20 to 1.45", in the unit in which the value itself is shown, unless an end is far off."""
    factor = readable_unit(estimate.value, unit)[0]
    if all(end is None or 0.01 <= abs(end * factor) < 10_000 for end in (estimate.low, estimate.high)):
        return ends(estimate, lambda end: format_number(end * factor))
    return ends(estimate, lambda end: format_value(end, unit))


def ends(estimate: Estimate, shown: Callable[[float], str]) -> str:
    low, high = (None if end is None else shown(end) for end in (estimate.low, estimate.high))
    if low and high:
        return f"{low} to {high}"
    return f"at least {low}" if low else f"at most {high}" if high else "no interval"


def with_interval(estimate: Estimate, unit: str | None = None) -> str:
    return f"{format_value(estimate.value, unit)} ({interval(estimate, unit)})"


def percent(share: float) -> str:
    if share < 1e-6:
        return "about 0%"
    if 0.99 < share < 0.9995:
        return f"{share:.1%}"
    return f"{share:.0%}" if share >= 0.0995 else f"{share * 100:.2g}%"


def percent_with_interval(share: Estimate) -> str:
    value, interval = percent(share.value), ends(share, percent)
    return value if interval == f"{value} to {value}" else f"{value} ({interval})"


def tail_weight(one_in: int, medians: float) -> str:
    return "heavy" if medians > _HEAVY[one_in] else "light" if medians < _LIGHT else "moderate"


def rough_count(count: float) -> str:
    if not math.isfinite(count):
        return "any number"
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if count >= size:
            return f"{float(f'{count / size:.2g}'):g} {name}"
    return f"{float(f'{count:.2g}'):,.0f}"


def source_names(sources: Sequence[str]) -> str:
    names = [Path(source).name for source in sources] or ["the samples"]
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1:,} more files"

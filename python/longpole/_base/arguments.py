"""Checks and conversions of what users pass."""

import math
import operator
from collections.abc import Iterable
from functools import partial
from os import PathLike, fspath

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.options import Check

Paths = StrPath | Iterable[StrPath]
Time = float | str
"""Seconds, or text such as 30s."""
Size = int | str
"""Bytes, or text such as 1MiB."""


def several(given: Paths) -> tuple[str, ...]:
    """One name or path stands for a list of one."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(fspath(item) if isinstance(item, PathLike) else str(item) for item in items)


def as_list(name: str, value: Paths) -> tuple[str, ...]:
    return several(value)


def whole_number(name: str, value: int, least: int, most: int = 2**62) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number <= most:
        allowed = f"from {least:,} to {most:,}" if most < 2**62 or number > most else f"of at least {least:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return number


def probability(name: str, value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.01 or 0.99, not {value!r}.")
    return float(value)


def whole(least: int, most: int = 2**62) -> Check:
    return partial(whole_number, least=least, most=most)


def at_least(least: float, most: float = math.inf) -> Check:
    def check(name: str, value: float) -> float:
        if not least <= value < most:
            limit = f", and below {most:,.0f}" if most <= value < math.inf else ""
            raise InputError(f"{name} must be {least:g} or more{limit}, not {value:g}.")
        return value

    return check


def positive(name: str, value: float) -> float:
    if not 0 < value < 1e12:
        raise InputError(f"{name} must be a positive number, not {value:g}.")
    return value

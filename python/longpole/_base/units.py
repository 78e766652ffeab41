"""Sizes and times as people type and read them."""

import math
import re
from decimal import Decimal

from longpole._base.errors import InputError

SECONDS_PER = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
UNITS = ("ns", "us", "ms", "s")
"""Those in which response times are usually given."""

_TIME_SPELLINGS = {
    "ns": "nsec nsecs nanos nanosecond nanoseconds",
    "us": "µs μs usec usecs µsec μsec micros microsecond microseconds",
    "ms": "msec msecs millis millisecond milliseconds",
    "s": "sec secs second seconds",
    "min": "m mins minute minutes",
    "h": "hr hrs hour hours",
    "d": "day days",
}
_TIME_UNITS = {word: unit for unit, words in _TIME_SPELLINGS.items() for word in [unit, *words.split()]}
_BINARY, _DECIMAL = (1024.0, ("", "Ki", "Mi", "Gi", "Ti", "Pi")), (1000.0, ("", "k", "M", "G", "T", "P"))
_PREFIXED = {"B": _BINARY, "B/s": _BINARY, "op/s": _DECIMAL, "flop/s": _DECIMAL}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmgtp])(ib|i|b)?|b)?", re.IGNORECASE)
_TIME = re.compile(rf"({_NUMBER}(?:e[+-]?\d+)?)\s*([^\W\d]*)", re.IGNORECASE)


def time_unit(spelling: str) -> str | None:
    """The key of SECONDS_PER that ``spelling`` means, if it is a unit of time."""
    return _TIME_UNITS.get(spelling.strip().lower())


def parse_size(size: int | str) -> int:
    """Bytes in ``size``: 4k and 4KiB are 4,096, and 4kB is 4,000."""
    match = _SIZE.fullmatch(str(size).strip())
    if not match:
        raise InputError(f'"{size}" is not a size. Write it like 4096, 4k, 1MiB or 512MB.')
    number, prefix, suffix = match.groups()
    base = 1000 if (suffix or "").lower() == "b" else 1024
    count = Decimal(number) * base ** ("kmgtp".index(prefix.lower()) + 1 if prefix else 0)
    if not prefix and count != int(count):
        raise InputError(f'"{size}" is not a whole number of bytes.')
    return int(count)


def split_time(time: float | str) -> tuple[float, str | None]:
    """The number in ``time``, and its unit if it has one."""
    match = _TIME.fullmatch(str(time).strip())
    if not match or not math.isfinite(float(match[1])) or (match[2] and not time_unit(match[2])):
        raise InputError(f'"{time}" is not a time. Write it like 250ms, 30s, 5m or 2h.')
    return float(match[1]), time_unit(match[2])


def parse_time(time: float | str) -> float:
    """Seconds in ``time``. A bare number is seconds."""
    number, unit = split_time(time)
    return number * SECONDS_PER[unit or "s"]


def format_number(value: float) -> str:
    """Three significant digits, with no exponent at everyday magnitudes."""
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}"
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:,.{max(decimals, 0)}f}"


def format_size(count: float) -> str:
    for power, unit in ((5, "PiB"), (4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if count >= 1024**power:
            return f"{count / 1024**power:.4g} {unit}"
    return f"{count:.0f} B"


def readable_unit(value: float, unit: str | None) -> tuple[float, str]:
    """The factor and the unit in which ``value`` reads best. What is not a time stays as it is."""
    if unit not in SECONDS_PER or value == 0:
        return 1.0, unit or ""
    seconds = abs(value) * SECONDS_PER[unit]
    limits = {"ns": 999.5e-9, "us": 999.5e-6, "ms": 999.5e-3, "s": 999.5, "min": 6000.0, "h": math.inf}
    best = next((name for name, limit in limits.items() if seconds < limit), "h")
    return SECONDS_PER[unit] / SECONDS_PER[best], "µs" if best == "us" else best


def format_value(value: float, unit: str | None) -> str:
    """``value``, given in ``unit``, for people: 0.00123 in "s" is "1.23 ms"."""
    factor, name = readable_unit(value, unit)
    return f"{format_number(value * factor)} {name}".rstrip()


def metric_unit(value: float, unit: str | None) -> tuple[float, str]:
    """As ``readable_unit``, but also with a prefix for bytes and rates."""
    if unit not in _PREFIXED:
        return readable_unit(value, unit)
    base, prefixes = _PREFIXED[unit]
    power = sum(abs(value) >= base**step for step in range(1, len(prefixes)))
    return base**-power, prefixes[power] + unit


def format_metric(value: float, unit: str | None) -> str:
    """``value`` for people: 3e9 in "B/s" is "2.79 GiB/s"."""
    factor, name = metric_unit(value, unit)
    return f"{format_number(value * factor)} {name}".rstrip()

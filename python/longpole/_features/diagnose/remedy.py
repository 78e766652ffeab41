"""What a remedy is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import format_size, format_value
from longpole._base.wording import counted
from longpole._features.diagnose.calls import Calls, Integers
from longpole._features.diagnose.prices import Prices
from longpole._inputs.darshan.counters import Counters


@dataclass(frozen=True)
class Rewrite:
    """A trace with the remedy applied."""

    calls: Calls
    rows: Integers
    """The calls that had the pattern, in the table that the remedy was given."""
    message: str
    advice: str


@dataclass(frozen=True)
class Reduction:
    """A log's times with the remedy applied."""

    seconds: Floats
    """Like ``Counters.seconds``."""
    message: str
    advice: str


@dataclass(frozen=True)
class Remedy:
    """Each function returns None if the job does not have the pattern."""

    code: str
    rewrite: Callable[[Calls, Prices], Rewrite | None] | None
    reduce: Callable[[Counters, Prices], Reduction | None] | None = None
    changes_requests: bool = True
    """If it changes only their times, then neither a model of storage nor a replay can try it."""
    uses_prices: bool = True
    """If not, one rewriting of a trace serves for both ends of the interval."""
    quotes_trace: bool = True
    """If not, the times in its message are those on the priced storage."""
    takes_the_rest: bool = False
    """Whether in a log it saves only what the remedies before it have left."""


def reduced(log: Counters, part: int | slice, records: Integers, seconds: Floats | float) -> Floats:
    """The log's times, with this part of these records no longer than ``seconds``."""
    times = log.seconds.copy()
    times[part, records] = np.minimum(times[part, records], seconds)
    return times


def requests(noun: str, count: float, size: float, seconds: float) -> str:
    """Such as "3,000 writes of 4 KiB took 2.10 s". ``size`` and ``seconds`` are sums."""
    sized = f" of {format_size(round(size / count))}" if size else ""
    return f"{counted(count, noun)}{sized} took {format_value(float(seconds), 's')}"


def traced(noun: str, calls: Calls, rows: Integers) -> str:
    return requests(noun, len(rows), calls.bytes[rows].sum(dtype=float), calls.seconds[rows].sum())


def logged(noun: str, log: Counters, side: int | slice, records: Integers) -> str:
    return requests(noun, *(column[side, records].sum() for column in (log.requests, log.bytes, log.seconds)))

"""When a subject's runs, or a series' values, have come. Times are in seconds since 1970, or NaN."""

from dataclasses import dataclass

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import SECONDS_PER

DAY = SECONDS_PER["d"]
MISSED = 3
"""A series has stopped when so many of its pauses would fit into its silence."""


@dataclass(frozen=True)
class Arrivals:
    last: float
    longest_silence: float
    """That is still usual, and at least a day."""

    @classmethod
    def of(cls, times: Floats) -> "Arrivals":
        return cls(float(times[-1]), max(_longest_silence(times), DAY))


def _longest_silence(times: Floats) -> float:
    """By the second longest pause, which allows for weekends and bursts of runs, but not for one outage."""
    pauses = np.sort(np.diff(times[-200:]))
    if len(pauses) < 2 or np.isnan(pauses).any():
        return 30 * DAY
    return float(max(min(MISSED * pauses[-2], 30 * DAY), MISSED * pauses[len(pauses) // 2]))

"""Whether a series has stopped. Its last runs then say nothing about today."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from longpole._base.runs import Subject
from longpole._base.samples import Floats
from longpole._base.units import SECONDS_PER
from longpole._features.watch.series import FEWEST_RUNS, Judgement, Series

DAY = SECONDS_PER["d"]
MISSED = 3
"""A series has stopped when so many of its pauses would fit into its silence."""


@dataclass(frozen=True)
class Staleness:
    """Times are in seconds since 1970."""

    now: float | None
    """None judges each subject as of its last run."""
    max_age: float | None = None
    """None goes by each series' own pauses."""
    retired: Mapping[Subject, float] = field(default_factory=dict)
    """A series of this subject with no later value was stopped on purpose."""
    written: float = math.nan
    """Stands in for the date of runs that have none."""

    def last(self, times: Floats) -> float:
        return self.written if math.isnan(times[-1]) else float(times[-1])

    def is_current(self, whole: Judgement) -> bool:
        times = whole.timeline.times
        return not self._is_retired(whole.subject, times) and not self._is_overdue(times, whole)

    def stopped(self, whole: Judgement) -> list[Series]:
        """A few runs that were made by hand were never meant to go on."""
        return [
            series
            for series in whole.series
            if series.n >= FEWEST_RUNS
            and self._is_overdue(times := series.value_times(), whole)
            and not self._is_retired(whole.subject, times)
        ]

    def _is_retired(self, subject: Subject, times: Floats) -> bool:
        return self.last(times) <= self.retired.get(subject, -math.inf)

    def _is_overdue(self, times: Floats, whole: Judgement) -> bool:
        age = (self.now or self.last(whole.timeline.times)) - self.last(times)
        return age > self.max_age if self.max_age else age > DAY and age > _longest_silence(times)


def _longest_silence(times: Floats) -> float:
    """By the second longest pause, which allows for weekends and bursts of runs, but not for one outage."""
    pauses = np.sort(np.diff(times[-200:]))
    if len(pauses) < 2 or np.isnan(pauses).any():
        return 30 * DAY
    return float(max(min(MISSED * pauses[-2], 30 * DAY), MISSED * pauses[len(pauses) // 2]))

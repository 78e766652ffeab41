"""Whether a series has stopped. Its last runs then say nothing about today."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from longpole._base.runs import Subject
from longpole._features.watch.arrivals import Arrivals
from longpole._features.watch.series import FEWEST_RUNS, Judgement, Series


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

    def last(self, arrivals: Arrivals) -> float:
        return self.written if math.isnan(arrivals.last) else arrivals.last

    def is_current(self, whole: Judgement) -> bool:
        arrivals = whole.timeline.arrivals
        return not self._is_retired(whole.subject, arrivals) and not self._is_overdue(arrivals, whole)

    def stopped(self, whole: Judgement) -> list[Series]:
        """A few runs that were made by hand were never meant to go on."""
        return [
            series
            for series in whole.series
            if series.n >= FEWEST_RUNS
            and self._is_overdue(series.arrivals, whole)
            and not self._is_retired(whole.subject, series.arrivals)
        ]

    def _is_retired(self, subject: Subject, arrivals: Arrivals) -> bool:
        return self.last(arrivals) <= self.retired.get(subject, -math.inf)

    def _is_overdue(self, arrivals: Arrivals, whole: Judgement) -> bool:
        age = (self.now or self.last(whole.timeline.arrivals)) - self.last(arrivals)
        return age > (self.max_age or arrivals.longest_silence)

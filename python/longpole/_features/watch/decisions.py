"""What people have decided about one subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from longpole._base.errors import InputError
from longpole._base.times import parse_moment
from longpole._features.watch.marks import Span

RISK = 0.05
"""Of a false regression being open in any of the series that are watched together."""


@dataclass(frozen=True)
class Period:
    """The runs that a user declared normal, in seconds since 1970. No ``since`` undoes those before."""

    metrics: tuple[str, ...]
    since: float | None
    until: float | None


@dataclass(frozen=True)
class Decisions:
    """Oldest first."""

    acceptances: tuple[tuple[Span, bool], ...] = ()
    """False takes one back."""
    periods: tuple[Period, ...] = ()

    def accepts(self, span: Span, drifts: bool = False) -> bool:
        """A drift may go on after it was accepted, so it opens again when it has doubled."""
        for earlier, accepted in reversed(self.acceptances):
            if earlier.meets(span):
                return accepted and not (drifts and span.percent > 2 * earlier.percent)
        return False

    def periods_of(self, metric: str) -> list[tuple[float, float | None]]:
        """Each ``since`` and ``until`` that still holds, in time order."""
        untils: dict[float, float | None] = {}
        for period in self.periods:
            if is_chosen(metric, period.metrics):
                untils = {} if period.since is None else untils | {period.since: period.until}
        return sorted(untils.items())


def period_of(metrics: Sequence[str], since: datetime | str | None, until: datetime | str | None) -> Period:
    start, end = (None if moment is None else parse_moment(moment).timestamp() for moment in (since, until))
    if end is not None and (start is None or end <= start):
        raise InputError("a region must begin before it ends.")
    return Period(tuple(metrics), start, end)


def is_chosen(metric: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(metric == pattern or fnmatchcase(metric, pattern) for pattern in patterns)

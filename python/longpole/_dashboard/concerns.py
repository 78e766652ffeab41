"""What is wrong with a kernel now."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from longpole._base.runs import Subject
from longpole._base.units import format_metric
from longpole._base.wording import counted, listing
from longpole._dashboard.series_row import usual_level
from longpole._features.watch.arrivals import DAY
from longpole._features.watch.detector import percent_change
from longpole._features.watch.options import Rules
from longpole._features.watch.result import Event
from longpole._features.watch.series import AtRun, Judgement, Series
from longpole._features.watch.staleness import Staleness
from longpole._features.watch.unknowns import doubt_about, risk_for_each

State = Literal["failed", "suspect", "open", "extreme", "worse", "stopped"]
_RANKS: dict[State, int] = {"failed": 0, "suspect": 1, "open": 2, "extreme": 2, "worse": 2, "stopped": 3}
_COUNTS: dict[State, tuple[str, str]] = {
    "failed": ("kernel is failing", "kernels are failing"),
    "suspect": ("kernel has a suspect run", "kernels have suspect runs"),
    "open": ("regression is open", "regressions are open"),
    "extreme": ("latest result is extreme", "latest results are extreme"),
    "worse": ("result looks worse", "results look worse"),
    "stopped": ("kernel has stopped", "kernels have stopped"),
}
_RULES = Rules()
SUSPECT_DAYS = 7
"""A suspect run, such as one that read wrong data, is not made good by the next."""


@dataclass(frozen=True)
class Concern:
    state: State
    subject: Subject
    words: str
    """They follow the kernel's name."""
    at: AtRun | Event
    metric: str | None = None
    percent: float | None = None

    @property
    def event(self) -> Event | None:
        return self.at if isinstance(self.at, Event) else None

    @property
    def order(self) -> tuple[int, float]:
        """The least is the worst. Half the bandwidth is as bad as twice the time."""
        ratio = 0 if self.percent is None else 1 + self.percent / 100
        return _RANKS[self.state], -abs(math.log(ratio)) if ratio > 0 else -math.inf


def worst_first(concerns: Iterable[Concern]) -> list[Concern]:
    return sorted(concerns, key=lambda concern: concern.order)


def headline(concerns: Iterable[Concern]) -> str:
    states = [concern.state for concern in concerns]
    return " ".join(f"{counted(states.count(state), *_COUNTS[state])}." for state in dict.fromkeys(states))


class Present:
    """Finds the concerns as of the moment at which it was made."""

    def __init__(
        self, subjects: Sequence[Judgement], retired: Mapping[Subject, float], newest: datetime | None
    ) -> None:
        self.now = time.time()
        self._staleness, self._risk = Staleness(self.now, retired=retired), risk_for_each(subjects)
        # As of the newest run, so that a store that has fallen silent still shows how it ended.
        lately = Staleness(newest.timestamp() if newest else None, retired=retired)
        self._recent = {whole.subject for whole in subjects if lately.is_current(whole)}

    def of_events(self, events: Iterable[Event]) -> Iterator[Concern]:
        for event in events:
            lead, is_open = event.members[0], event.state == "open"
            # One failure, or one slow visit to a target, confirms nothing, but must be seen.
            is_sign = event.state == "unconfirmed" and not lead.metric and lead.subject in self._recent
            if is_open or is_sign:
                state: State = "failed" if event.kind == "failures" else "open" if is_open else "worse"
                yield Concern(state, lead.subject, "", event, lead.metric, lead.now_percent)

    def of_runs(self, whole: Judgement) -> Iterator[Concern]:
        yield from _of_silence(whole, self._staleness.stopped(whole))
        if whole.subject in self._recent:
            yield from _of_last_runs(whole, self._risk)


def _of_last_runs(whole: Judgement, risk: float) -> Iterator[Concern]:
    timeline = whole.timeline
    if len(
        runs := np.flatnonzero(timeline.suspect & (timeline.times > timeline.times[-1] - SUSPECT_DAYS * DAY))
    ):
        words = f"{counted(len(runs), 'recent run is', 'recent runs are')} suspect."
        yield Concern("suspect", whole.subject, words, timeline.at(int(runs[-1])))
    if ailing := worst_first(filter(None, (_of_series(series, risk) for series in whole.series))):
        worst, *others = ailing
        more = f" {counted(len(others), 'more metric is', 'more metrics are')} off too." * bool(others)
        yield replace(worst, words=worst.words + more)


def _of_silence(whole: Judgement, stopped: list[Series]) -> Iterator[Concern]:
    if stopped and whole.latest_status != "failed":  # or its failures say why
        last = max(series.newest for series in stopped)
        is_whole = last == max(series.newest for series in whole.series if series.n)
        names = "run" if is_whole else f"value of {listing([series.name for series in stopped], 3)}"
        words = f"no new {names} has come. If that is on purpose, watch --retire ends the series."
        yield Concern(
            "stopped", whole.subject, words, whole.timeline.at(last), None if is_whole else stopped[0].name
        )


def _of_series(series: Series, risk: float) -> Concern | None:
    if not series.n:
        return None
    last = series.newest
    is_extreme = any(one.index == last and one.verdict != "better" for one in series.extremes[-1:])
    if not is_extreme and doubt_about(series, _RULES, risk) != "may_be_worse":
        return None
    value, usual = float(series.values[last]), usual_level(series)
    now, then = (format_metric(level, series.unit) for level in (value, usual))
    words = f"{series.name} was {now}, and is usually {then}."
    state: State = "extreme" if is_extreme else "worse"
    return Concern(
        state, series.subject, words, series.timeline.at(last), series.name, percent_change(usual, value)
    )

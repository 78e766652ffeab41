"""The map of kernels by day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np

from longpole._base.wording import counted
from longpole._dashboard.snapshot import Kernel
from longpole._features.watch.series import RUN_STATES
from longpole._features.watch.text import state_name

DAYS = 60
WORST_FIRST = (
    *("failed", "suspect", "under_performing", "out_of_control"),
    *("over_performing", "in_control", "unjudged"),
)
_CODES: dict[str, int] = {state: code for code, state in enumerate(RUN_STATES)}
_USUAL = ("in_control", "unjudged")
FEW = 0.2
"""With many metrics and runs, a day on which a smaller share strays is ordinary."""


@dataclass(frozen=True)
class Day:
    state: str
    """The worst of the day's."""
    few: bool
    runs: int
    failed: int
    run: str | None
    """The last one in that state."""

    @property
    def words(self) -> str:
        state = f"{self.failed} failed" if self.failed else "partly " * self.few + state_name(self.state)
        return f"{counted(self.runs, 'run')}, {state}"


def days_until(last: date) -> list[date]:
    return [last - timedelta(days=back) for back in reversed(range(DAYS))]


def neighbours(kernels: Sequence[Kernel], days: Sequence[date]) -> tuple[date | None, date | None]:
    """The last days of the nearest earlier and later calendars that have a run."""
    times = np.concatenate([[], *(kernel.judgement.timeline.times for kernel in kernels)])
    before, after = times[times < _midnight(days[0])], times[times >= _midnight(days[-1] + timedelta(days=1))]

    def holding(seconds: float) -> date:
        return days[-1] - timedelta(days=(days[-1] - date.fromtimestamp(seconds)).days // DAYS * DAYS)

    return holding(before.max()) if len(before) else None, holding(after.min()) if len(after) else None


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


def row_of(kernel: Kernel, days: Sequence[date]) -> list[Day | None]:
    timeline = kernel.judgement.timeline
    midnights = [_midnight(day) for day in [*days, days[-1] + timedelta(days=1)]]
    edges = np.searchsorted(timeline.times, midnights)
    shown = slice(edges[0], edges[-1])
    # For each state and run, the share of the run's metrics that are in it.
    codes = np.array(
        [series.state_codes[shown] for series in kernel.series] or [np.full(edges[-1] - edges[0], -1)]
    )
    shares = np.array([(codes == _CODES.get(state, -2)).mean(axis=0) for state in WORST_FIRST])
    shares[0], shares[1], shares[-1] = timeline.failed[shown], timeline.suspect[shown], 1
    totals = np.diff(np.c_[np.zeros(len(shares)), shares.cumsum(axis=1)][:, edges - edges[0]]).T.tolist()
    row: list[Day | None] = []
    for start, end, total in zip(edges.tolist(), edges[1:].tolist(), totals, strict=False):
        if start == end:
            row.append(None)
            continue
        worst = next(place for place, amount in enumerate(total) if amount > 1e-9)
        last = end - 1 - int(shares[worst, start - edges[0] : end - edges[0]][::-1].argmax())
        few = WORST_FIRST[worst] not in _USUAL and sum(total[: -len(_USUAL)]) < FEW * (end - start)
        few = few and not any(concern.at.run == timeline.ids[last] for concern in kernel.concerns)
        row.append(Day(WORST_FIRST[worst], few, end - start, round(total[0]), timeline.ids[last]))
    return row

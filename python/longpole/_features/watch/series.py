"""What is known of one subject, from its own runs alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Estimate, Result, internal
from longpole._base.runs import Better, Status, Subject
from longpole._base.samples import Floats
from longpole._features.watch.arrivals import Arrivals
from longpole._features.watch.detector import percent_change

FEWEST_RUNS = 8
"""A shorter series cannot show a change."""
Kind = Literal["step", "drift", "tail", "failures", "target"]
Verdict = Literal["worse", "better", "changed"]
"""``changed`` is for a metric that does not say which way is better."""
State = Literal["open", "unconfirmed", "recovered", "accepted", "noted"]
"""A regression is ``open`` until it has ``recovered`` or is ``accepted``. Any other change is ``noted``.
Either is ``unconfirmed`` while chance could explain it among so many series."""
RunState = Literal[
    "in_control", "under_performing", "over_performing", "out_of_control", "failed", "unjudged"
]
"""``out_of_control`` is for a metric that does not say which way is better."""
RUN_STATES: tuple[RunState, ...] = (
    "in_control",
    "under_performing",
    "over_performing",
    "out_of_control",
    "failed",
    "unjudged",
)


@dataclass(frozen=True, kw_only=True)
class AtRun(Result):
    index: int
    """Among the subject's runs, failed ones included, in time order from 0."""
    time: datetime | None
    run: str | None
    """Its id in the store."""


@dataclass(frozen=True)
class Difference(Result):
    """One item of the environment. None is absent."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, kw_only=True)
class EnvironmentChange(AtRun):
    """At the first run in the new environment."""

    differences: tuple[Difference, ...]


@dataclass(frozen=True, kw_only=True)
class Finding(AtRun):
    """Something that began at one run, and lasted."""

    kind: Kind
    verdict: Verdict
    state: State
    earliest: int
    latest: int
    """It may have begun at any run from ``earliest`` to ``latest``."""
    recovered: AtRun | None
    environment: tuple[Difference, ...]
    """What changed in the environment at the same time."""
    node: str | None
    """The node that the bad runs have in common."""


@dataclass(frozen=True, kw_only=True)
class Change(Finding):
    """A ``step`` or a ``drift`` of the median, or the growth of a ``tail``."""

    quantile: float
    """Of the runs, that ``before`` and ``after`` are: 0.5, unless it is a tail."""
    before: float
    after: float
    change_percent: float | None
    """Relative to the size of ``before``, and None if that is zero."""
    interval: Estimate | None
    """The percentage again, with its interval."""
    until: AtRun | None
    """The last run of a drift."""
    p_value: float
    """Roughly the chance of so clear a change anywhere in one steady series."""
    now: float | None = None
    """The series' level today, if this change is still open and a later one has moved it."""

    @property
    def now_percent(self) -> float | None:
        return self.change_percent if self.now is None else percent_change(self.before, self.now)


@dataclass(frozen=True, kw_only=True)
class Failures(Finding):
    """Runs that failed, with too few good ones between them to call it over."""

    count: int
    last: AtRun
    hung: bool
    """Whether the file system hung in one of them."""


@dataclass(frozen=True, kw_only=True)
class SlowTarget(Finding):
    """Runs in which one target was slower than its peers."""

    target: str
    slowdown: float
    """The geometric mean over those runs."""
    withdrawn: bool
    """Whether it counts as recovered only because it is no longer probed."""
    last_runs: tuple[str | None, ...] = internal()
    """The ids of the last few of them."""

    @property
    def change_percent(self) -> float:
        return 100 * (self.slowdown - 1)


@dataclass(frozen=True)
class RecentTargets:
    names: tuple[str, ...]
    slowdowns: Floats
    """Targets by the subject's last runs. NaN where a run did not probe one."""


@dataclass(frozen=True, kw_only=True)
class Extreme(AtRun):
    """A single run far from its neighbours."""

    value: float
    change_percent: float | None
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Region(Result):
    """Runs ``first`` to ``last``, inclusive, are in control between ``low`` and ``high``."""

    first: int
    last: int
    center: float
    low: float
    high: float
    origin: Literal["automatic", "user"]


@dataclass(frozen=True)
class Timeline:
    """A subject's runs, by index."""

    ids: tuple[str | None, ...]
    times: Floats
    """Seconds since 1970, or NaN."""
    failed: NDArray[np.bool_]
    suspect: NDArray[np.bool_]

    def at(self, index: int) -> AtRun:
        seconds = self.times[index]
        time = None if math.isnan(seconds) else datetime.fromtimestamp(seconds, timezone.utc)
        return AtRun(index=index, time=time, run=self.ids[index])

    @cached_property
    def arrivals(self) -> Arrivals:
        return Arrivals.of(self.times)


@dataclass(frozen=True, kw_only=True)
class Series(Result):
    name: str
    """The metric's."""
    subject: Subject
    unit: str | None
    better: Better | None
    n: int
    """The runs that have a value and did not fail."""
    latest: RunState
    counts: Mapping[RunState, int]
    regions: tuple[Region, ...]
    changes: tuple[Change, ...]
    """Steps and drifts."""
    tails: tuple[Change, ...]
    extremes: tuple[Extreme, ...]
    timeline: Timeline = internal()
    values: Floats = internal()
    """One for each run, with NaN where there is none."""
    state_codes: NDArray[np.uint8] = internal()
    """For each run, a position in ``RUN_STATES``."""

    def states(self) -> list[RunState]:
        """The state of each of the subject's runs, in time order."""
        return [RUN_STATES[code] for code in self.state_codes]

    @cached_property
    def newest(self) -> int:
        """The last run that has a value."""
        return int(np.flatnonzero(np.isfinite(self.values))[-1])

    @cached_property
    def arrivals(self) -> Arrivals:
        return Arrivals.of(self.timeline.times[np.isfinite(self.values)])


@dataclass(frozen=True)
class SlowNode(Result):
    """A node that the under-performing runs share, beyond chance."""

    name: str
    runs: int
    slow_runs: int
    other_runs: int
    other_slow_runs: int
    p_value: float


@dataclass(frozen=True, kw_only=True)
class Judgement(Result):
    subject: Subject
    runs: int
    latest_status: Status | None
    failures: tuple[Failures, ...]
    environment_changes: tuple[EnvironmentChange, ...]
    slow_node: SlowNode | None
    slow_targets: tuple[SlowTarget, ...]
    recent_targets: RecentTargets | None = internal()
    series: tuple[Series, ...] = internal()
    timeline: Timeline = internal()

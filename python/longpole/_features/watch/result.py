"""What ``watch`` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from longpole._base.gates import Gate
from longpole._base.results import Caveat, Estimate, Reportable, Result, internal
from longpole._base.runs import Subject
from longpole._features.blame.result import RankedMember
from longpole._features.watch.marks import Mark
from longpole._features.watch.series import Difference, Judgement, Kind, Series, SlowTarget, State, Verdict


@dataclass(frozen=True, kw_only=True)
class Member(Result):
    """One series' part in an event."""

    subject: Subject
    metric: str | None
    """None for failures and for a target."""
    target: str | None
    kind: Kind
    verdict: Verdict
    state: State
    index: int
    time: datetime | None
    run: str | None
    change_percent: float | None
    interval: Estimate | None
    now_percent: float | None
    """What ``change_percent`` has become with the later changes, while it is open."""

    @property
    def name(self) -> str | None:
        return self.metric if self.target is None else f"target {self.target}"


@dataclass(frozen=True, kw_only=True)
class Cost(Result):
    """The median time, in seconds, of the slowest of so many requests or else of a traced job."""

    slowest_of: int | None = None
    request: str | None = None
    """The kind for which the cost is highest."""
    trace: str | None = None
    now: Estimate
    without_suspects: Estimate
    ratio: float
    warnings: tuple[Caveat, ...]


@dataclass(frozen=True, kw_only=True)
class Event(Result):
    """What moved together. Its ``kind``, ``time`` and ``run`` are those of the clearest member."""

    id: str
    """Its first run's, for ``accept``. It may change as runs arrive; ``mark`` recognises an event later."""
    kind: Kind
    verdict: Verdict
    state: State
    time: datetime | None
    run: str | None
    summary: str
    """One sentence: what changed, by how much, and since when."""
    members: tuple[Member, ...]
    """The clearest first."""
    environment: tuple[Difference, ...]
    node: str | None
    suspects: tuple[RankedMember, ...] = ()
    """The slow targets, as ``blame`` gives them."""
    servers: tuple[str, ...] = ()
    cost: Cost | None = None
    mark: Mark = internal()
    slow_targets: tuple[SlowTarget, ...] = internal()
    """Those that the summary speaks of."""


@dataclass(frozen=True, kw_only=True)
class Watch(Reportable):
    gate: Gate
    regressions: int
    """How many events are open."""
    events: tuple[Event, ...]
    """The open ones, and then the others; each newest first."""
    subjects: tuple[Judgement, ...]
    series: tuple[Series, ...]
    sources: tuple[str, ...]
    settings: Mapping[str, str]
    warnings: tuple[Caveat, ...]

"""One event for the findings that began together: first within a subject, and then across a resource."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from longpole._base.runs import Subject
from longpole._features.watch.marks import Mark, Span, span_of, topic_of
from longpole._features.watch.result import Event, Member
from longpole._features.watch.series import Change, Finding, Judgement, SlowTarget, State, Timeline
from longpole._features.watch.wording import about_targets, sentence

T = TypeVar("T")
_URGENCY: tuple[State, ...] = ("open", "accepted", "recovered", "noted", "unconfirmed")


@dataclass(frozen=True)
class _SeriesFinding:
    subject: Subject
    timeline: Timeline
    metric: str | None
    unit: str | None
    finding: Finding

    @property
    def clarity(self) -> tuple[int, int, int, float]:
        """The least is the clearest: the most urgent, a target's, the best dated, and the largest."""
        one = self.finding
        if isinstance(one, SlowTarget):
            return _URGENCY.index(one.state), -1, one.index, -one.slowdown
        size = abs(one.change_percent or 0) if isinstance(one, Change) else 0
        return _URGENCY.index(one.state), one.verdict == "changed", one.latest - one.earliest, -size

    @property
    def target(self) -> str | None:
        return self.finding.target if isinstance(self.finding, SlowTarget) else None

    @property
    def span(self) -> Span:
        return span_of(self.finding, self.subject, self.timeline)

    @property
    def window(self) -> tuple[float, float]:
        """The times between which its cause lies."""
        times = self.timeline.times
        return times[max(self.finding.earliest - 1, 0)], times[self.finding.latest]


def events_of(judgements: Iterable[Judgement]) -> list[Event]:
    """The open ones, and then the others; each newest first."""
    parts = [
        part
        for judgement in judgements
        for part in _gathered(
            _series_findings(judgement), lambda one: one, _same_runs, lambda one: (one.metric, one.target)
        )
    ]
    gathered = _gathered(parts, lambda part: part[0], _same_time, lambda part: part[0].subject)

    def order(event: Event) -> tuple[bool, float]:
        return event.state != "open", -(event.time.timestamp() if event.time else event.members[0].index)

    return sorted(map(_event, gathered), key=order)


def _series_findings(judgement: Judgement) -> Iterator[_SeriesFinding]:
    where = judgement.subject, judgement.timeline
    for failures in judgement.failures:
        if failures.count > 1 or not failures.recovered:
            yield _SeriesFinding(*where, None, None, failures)
    for target in judgement.slow_targets:
        yield _SeriesFinding(*where, None, None, target)
    for series in judgement.series:
        for change in (*series.changes, *series.tails):
            yield _SeriesFinding(*where, series.name, series.unit, change)


def _gathered(
    items: Iterable[T],
    lead: Callable[[T], _SeriesFinding],
    together: Callable[[_SeriesFinding, _SeriesFinding], bool],
    source: Callable[[T], object],
) -> list[list[T]]:
    """Each item is compared with a group's clearest alone, so that vague dates cannot chain two events."""
    groups: list[tuple[list[T], set[object]]] = []
    for item in sorted(items, key=lambda item: lead(item).clarity):
        one, origin = lead(item), source(item)
        for members, sources in groups:
            if together(lead(members[0]), one) and origin not in sources:
                members.append(item)
                sources.add(origin)
                break
        else:
            groups.append(([item], {origin}))
    return [members for members, _ in groups]


def _same_runs(first: _SeriesFinding, other: _SeriesFinding) -> bool:
    a, b = first.finding, other.finding
    alike = (a.kind == "failures") == (b.kind == "failures")
    return alike and a.earliest <= b.latest + 1 and b.earliest <= a.latest + 1


def _same_time(first: _SeriesFinding, other: _SeriesFinding) -> bool:
    a, b = first.finding, other.finding
    is_alike = a.kind == b.kind or {a.kind, b.kind} == {"target", "step"}
    if not is_alike or (topic_of(a), first.subject.resource) != (topic_of(b), other.subject.resource):
        return False
    return bool(first.window[0] < other.window[1] and other.window[0] < first.window[1])


def _event(parts: Sequence[Sequence[_SeriesFinding]]) -> Event:
    findings = sorted((one for part in parts for one in part), key=lambda one: one.clarity)
    lead = findings[0]
    finding = lead.finding
    # The vague dates of weak members would bring in changes of environment that only happen to be near.
    environment = {item.name: item for part in reversed(parts) for item in part[0].finding.environment}
    members = tuple(map(_member, findings))
    targets = [one.finding for one in findings if one.subject == lead.subject]
    event = Event(
        id=finding.run or str(finding.index),
        kind=finding.kind,
        verdict=finding.verdict,
        state=finding.state,
        time=finding.time,
        run=finding.run,
        summary="",
        members=members,
        environment=tuple(environment[name] for name in sorted(environment)),
        node=next((one.finding.node for one in findings if one.finding.node), None),
        mark=Mark(tuple(span for part in parts for span in _spans(part))),
        slow_targets=tuple(
            one for one in targets if isinstance(one, SlowTarget) and one.state == finding.state
        ),
    )
    return replace(
        event, summary=about_targets(event) if lead.target else sentence(finding, lead.unit, members)
    )


def _spans(part: Sequence[_SeriesFinding]) -> Iterator[Span]:
    """For each topic, the clearest member's, with the largest size."""
    spans = [one.span for one in part if one is part[0] or one.finding.state != "unconfirmed"]
    for topic in dict.fromkeys(span.topic for span in spans):
        alike = [span for span in spans if span.topic == topic]
        yield replace(alike[0], percent=max(span.percent for span in alike))


def _member(one: _SeriesFinding) -> Member:
    finding = one.finding
    change = finding if isinstance(finding, Change) else None
    percent = finding.change_percent if isinstance(finding, Change | SlowTarget) else None
    return Member(
        subject=one.subject,
        metric=one.metric,
        target=one.target,
        kind=finding.kind,
        verdict=finding.verdict,
        state=finding.state,
        index=finding.index,
        time=finding.time,
        run=finding.run,
        change_percent=percent,
        now_percent=change.now_percent if change else percent,
        interval=change.interval if change else None,
    )

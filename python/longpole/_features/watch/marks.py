"""Recognising an event again, after more runs have moved its estimated start."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._base.runs import Subject
from longpole._features.watch.series import Change, Failures, Finding, SlowTarget, Timeline

VERSION = 1


@dataclass(frozen=True)
class Span:
    """When something may have begun in one subject, in seconds since 1970."""

    subject: Subject
    topic: str
    """``failures``, ``hung``, or the verdict on the metrics."""
    start: float
    end: float
    percent: float = 0.0
    """How large it was, without a sign."""

    def meets(self, other: "Span") -> bool:
        overlap = self.start <= other.end and other.start <= self.end
        return overlap and self.topic == other.topic and self.subject == other.subject


@dataclass(frozen=True)
class Mark:
    """An event as it was seen once, fit to be stored."""

    spans: tuple[Span, ...]

    def matches(self, other: "Mark") -> bool:
        """Whether both are marks of the same event."""
        return any(mine.meets(theirs) for mine in self.spans for theirs in other.spans)

    def to_data(self) -> dict[str, Any]:
        spans = [{**vars(span), "subject": span.subject.to_dict()} for span in self.spans]
        return {"version": VERSION, "spans": spans}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Mark":
        if data["version"] > VERSION:
            raise LongpoleError("the store names an event in a newer format. Upgrade longpole.")
        return cls(tuple(Span(**{**span, "subject": Subject(**span["subject"])}) for span in data["spans"]))


def span_of(finding: Finding, subject: Subject, timeline: Timeline) -> Span:
    """With a run to spare at each end. A drift and a spell of failures count for as long as they went on."""
    last, percent = finding.latest, 0.0
    if isinstance(finding, Failures):
        last = finding.last.index
    elif isinstance(finding, Change):
        last, percent = max(last, (finding.until or finding).index), abs(finding.change_percent or 0)
    elif isinstance(finding, SlowTarget):
        percent = finding.change_percent
    times = timeline.times
    start, end = float(times[max(finding.earliest - 1, 0)]), float(times[min(last + 1, len(times) - 1)])
    return Span(subject, topic_of(finding), start, end, percent)


def topic_of(finding: Finding) -> str:
    """Failures that turn into a hang are news, even if they have been reported or accepted."""
    if isinstance(finding, Failures):
        return "hung" if finding.hung else "failures"
    return finding.verdict

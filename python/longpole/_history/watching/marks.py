"""Recognising an event again, after more runs have moved its estimated start."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._base.runs import Subject

VERSION = 1


@dataclass(frozen=True)
class Span:
    """When something may have begun in one subject, in seconds since 1970."""

    subject: Subject
    topic: str
    """``failures``, or the verdict on the metrics."""
    start: float
    end: float

    def meets(self, other: "Span") -> bool:
        overlap = self.start <= other.end and other.start <= self.end
        return overlap and self.topic == other.topic and self.subject == other.subject


@dataclass(frozen=True)
class Mark:
    """One sighting of an event, fit to be stored."""

    spans: tuple[Span, ...]

    def matches(self, other: "Mark") -> bool:
        """Whether both are sightings of the same event."""
        return any(mine.meets(theirs) for mine in self.spans for theirs in other.spans)

    def to_data(self) -> dict[str, Any]:
        spans = [{**vars(span), "subject": span.subject.to_dict()} for span in self.spans]
        return {"version": VERSION, "spans": spans}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Mark":
        if data["version"] > VERSION:
            raise LongpoleError("the store names an event in a newer format. Upgrade longpole.")
        return cls(tuple(Span(**{**span, "subject": Subject(**span["subject"])}) for span in data["spans"]))

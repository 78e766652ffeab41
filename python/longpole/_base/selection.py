"""Which runs a question is about."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from typing import get_args

from longpole._base.options import Options, option, repeatable
from longpole._base.runs import Run, Status, Subject
from longpole._base.times import parse_moment


@dataclass(frozen=True, kw_only=True)
class Selection(Options):
    """Chooses runs in the store. A run must meet all that is given.

    Names and values may be patterns, such as ``ior*``. A time may be text, such as ``2026-03-01`` or ``30d``.
    """

    kernel: str | None = option("NAME", "Only this kernel. This and other names may hold a *.")
    resource: str | None = option("NAME", "Only this cluster.")
    file_system: str | None = option("NAME", "Only this file system.")
    nodes: int | None = option("N", "Only runs on this many nodes.")
    ranks: int | None = option("N", "Only runs of this many ranks.")
    parameters: Mapping[str, str] = repeatable(
        "NAME=VALUE", "Only runs with this parameter.", {}, flag="--parameter"
    )
    environment: Mapping[str, str] = repeatable("NAME=VALUE", "Only runs in this environment.", {})
    since: datetime | str | None = option("TIME", "Only runs from this date, or age such as 30d.")
    until: datetime | str | None = option("TIME", "Only runs before this.")
    status: Status | None = option(get_args(Status), "Only runs that ended so.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("since", "until"):
            if (moment := getattr(self, name)) is not None:
                object.__setattr__(self, name, parse_moment(moment))

    def takes_subject(self, subject: Subject) -> bool:
        texts = [
            (self.kernel, subject.kernel),
            (self.resource, subject.resource),
            (self.file_system, subject.file_system),
        ]
        return (
            all(pattern is None or _matches(text, pattern) for pattern, text in texts)
            and self.nodes in (None, subject.nodes)
            and self.ranks in (None, subject.ranks)
            and _holds(subject.parameters, self.parameters)
        )

    def takes_environment(self, environment: Mapping[str, str]) -> bool:
        return _holds(environment, self.environment)

    def takes_run(self, run: Run) -> bool:
        """For a run that is not in a store. One with no date is in no period."""
        return (
            self.takes_subject(run.subject)
            and self.takes_environment(run.environment)
            and self.status in (None, run.status)
            and (not self.since or bool(run.time and run.time >= parse_moment(self.since)))
            and (not self.until or bool(run.time and run.time < parse_moment(self.until)))
        )

    @property
    def takes_whole_subjects(self) -> bool:
        return not (self.environment or self.status or self.since or self.until)


EVERYTHING = Selection()


def _matches(text: str, pattern: str) -> bool:
    """A shell completes a directory's name with a slash."""
    return text.rstrip("/") == pattern.rstrip("/") != "" or fnmatchcase(text, pattern)


def _holds(items: Mapping[str, str], patterns: Mapping[str, str]) -> bool:
    return all(name in items and _matches(items[name], pattern) for name, pattern in patterns.items())

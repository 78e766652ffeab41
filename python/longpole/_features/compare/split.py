"""Divides histories into before and after, by time or by environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from longpole._base.errors import InputError
from longpole._base.runs import Run
from longpole._base.times import format_moment, parse_moment
from longpole._features.compare.measurements import Evidence, Mask, evidence_of
from longpole._store import History, Selection


@dataclass(frozen=True)
class Part:
    name: str
    selection: Selection | None
    """None is whatever the other part leaves."""

    @classmethod
    def parse(cls, text: str | None) -> "Part":
        if text is None:
            return cls("the other runs", None)
        if "=" in text:
            name, value = text.split("=", 1)
            return cls(f"runs with {text}", Selection(environment={name: value}))
        if ".." not in text:
            raise InputError(
                f'"{text}" is neither a period like 2026-03-01..2026-03-15 nor an environment like linux=6*.'
            )
        since, until = (parse_moment(end) if end.strip() else None for end in text.split("..", 1))
        return cls.between(since, until)

    @classmethod
    def between(cls, since: datetime | None, until: datetime | None) -> "Part":
        ends = [f"{word} {format_moment(end)}" for word, end in (("from", since), ("until", until)) if end]
        return cls(" ".join(["runs", *ends]), Selection(since=since, until=until))

    def holds(self, run: Run, other: "Part") -> bool:
        return self.selection.takes_run(run) if self.selection else not other.holds(run, self)

    def takes(self, history: History) -> Mask | None:
        if self.selection is None:
            return None
        taken = np.array(
            [self.selection.takes_environment(each) for each in history.environments], dtype=bool
        )
        if self.selection.since:
            taken &= history.times >= parse_moment(self.selection.since).timestamp()
        if self.selection.until:
            taken &= history.times < parse_moment(self.selection.until).timestamp()
        return taken


def parts_of(
    split_at: datetime | str | None, before_runs: str | None, after_runs: str | None
) -> tuple[Part, Part] | None:
    if split_at is None:
        given = before_runs is not None or after_runs is not None
        return (Part.parse(before_runs), Part.parse(after_runs)) if given else None
    if before_runs or after_runs:
        raise InputError("give either --split-at, or --before-runs and --after-runs.")
    moment = parse_moment(split_at)
    return Part.between(None, moment), Part.between(moment, None)


def split(histories: Sequence[History], before: Part, after: Part) -> tuple[Evidence, Evidence]:
    masks = [_masks(history, before, after) for history in histories]
    sides = []
    for index, (side, part) in enumerate((("before", before), ("after", after))):
        taken = [both[index] for both in masks]
        if not any(map(np.any, taken)):
            raise InputError(
                f"nothing is {side}: there are no {part.name.removeprefix('the ')}. {_extent(histories)}"
            )
        sides.append(evidence_of(part.name, zip(histories, taken, strict=True)))
    return sides[0], sides[1]


def _masks(history: History, before: Part, after: Part) -> tuple[Mask, Mask]:
    earlier, later = before.takes(history), after.takes(history)
    if earlier is None:
        assert later is not None
        return ~later, later
    if later is None:
        return earlier, ~earlier
    if (earlier & later).any():
        raise InputError(f"some runs are on both sides: {before.name}, and {after.name}.")
    return earlier, later


def _extent(histories: Sequence[History]) -> str:
    times = np.concatenate([[], *(history.times[np.isfinite(history.times)] for history in histories)])
    if not len(times):
        return "No run with a date was found."
    first, last = (format_moment(datetime.fromtimestamp(end)) for end in (times.min(), times.max()))
    return f"The runs are from {first} to {last}."

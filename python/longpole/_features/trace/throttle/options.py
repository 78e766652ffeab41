"""What the user asked for, checked before anything runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._base.arguments import Paths, Time, as_list, several, whole
from longpole._base.errors import InputError
from longpole._base.options import Options, option, repeatable, switch
from longpole._base.units import parse_time

METHODS = ("auto", "throttled", "subtracted")


@dataclass(frozen=True)
class Throttle:
    """The options, parsed and with their defaults."""

    every: int | None
    tasks: str | int | tuple[str, ...]
    """all, auto, how many, or their names."""
    compute_from: str
    blocked_after: float | None
    prepare: str | None
    validate_on: tuple[str, ...]
    budget: float | None


@dataclass(frozen=True, kw_only=True)
class ThrottleOptions(Options):
    throttle: bool = switch(
        "Run it again for each task with I/O, delaying that I/O to see who waits. This finds "
        "dependencies of any kind. Each of the next seven options implies it."
    )
    throttle_every: int | None = option("K", "Delay only one call in K.  [default: 1]", check=whole(1))
    throttle_nodes: str | int | Sequence[str] | None = option(
        "WHICH",
        "Tasks to delay: all, auto (by role), a number, or names such as rank0,rank3.  [default: all]",
        words=("all", "auto"),
    )
    prepare: str | None = option("COMMAND", "A shell command that resets the files before each run.")
    validate_on: Paths = repeatable(
        "DIR", "Lower K until replays on this other storage stop changing.", check=as_list
    )
    budget: Time | None = option("TIME", "Time budget. No lower K is tried if it would overrun this.")
    compute_from: str | None = option(
        METHODS, "Take computation from the throttled run, or subtract waits.  [default: auto]"
    )
    blocked_after: Time | None = option(
        "TIME", "A task with no call for this long is blocked.  [default: twice the longest in the first run]"
    )

    def parsed(self) -> Throttle:
        for folder in (folders := several(self.validate_on)):
            if not (folder and Path(folder).is_dir() and os.access(folder, os.W_OK | os.X_OK)):
                raise InputError(f'cannot write in "{folder}". Name another folder with --validate-on.')
        if self.budget is not None and not folders:
            raise InputError("--budget limits the refining of the period, which needs --validate-on DIR.")
        return Throttle(
            every=self.throttle_every,
            tasks=_tasks("all" if self.throttle_nodes is None else self.throttle_nodes),
            compute_from=self.compute_from or "auto",
            blocked_after=_time(self.blocked_after, "--blocked-after"),
            prepare=self.prepare,
            validate_on=folders,
            budget=_time(self.budget, "--budget"),
        )


def _time(given: float | str | None, flag: str) -> float | None:
    seconds = None if given is None else parse_time(given)
    if seconds is not None and not 0 < seconds < 1e8:
        raise InputError(f"{flag} must be more than 0 and less than three years, not {given}.")
    return seconds


def _tasks(given: str | int | Sequence[str]) -> str | int | tuple[str, ...]:
    if isinstance(given, str):
        if given in ("all", "auto"):
            return given
        given = int(given) if given.isdecimal() else [name.strip() for name in given.split(",")]
    if given < 1 if isinstance(given, int) else not (given and all(given)):
        raise InputError("--throttle-nodes is all, auto, a number from 1, or names such as rank0,rank3.")
    return given if isinstance(given, int) else tuple(dict.fromkeys(given))

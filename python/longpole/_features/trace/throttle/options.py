"""What the user asked for, checked before anything runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.units import parse_time

METHODS = ("auto", "throttled", "subtracted")


@dataclass(frozen=True)
class Options:
    every: int | None
    nodes: str | int | tuple[str, ...]
    """all, auto, how many, or their names."""
    compute_from: str
    blocked_after: float | None
    prepare: str | None
    validate_on: tuple[str, ...]
    budget: float | None


def checked(
    every: int | None,
    nodes: str | int | Sequence[str] | None,
    compute_from: str | None,
    blocked_after: float | str | None,
    prepare: str | None,
    validate_on: Sequence[StrPath],
    budget: float | str | None,
) -> Options:
    if every is not None and not (isinstance(every, int) and 1 <= every < 2**62):
        raise InputError(f"--throttle-every must be a whole number from 1, not {every}.")
    if compute_from not in (None, *METHODS):
        raise InputError(f'--compute-from is one of {", ".join(METHODS)}, not "{compute_from}".')
    given: Sequence[StrPath] = [validate_on] if isinstance(validate_on, str | os.PathLike) else validate_on
    folders = tuple(os.fspath(folder) for folder in given)
    for folder in folders:
        if not (folder and Path(folder).is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise InputError(f'cannot write in "{folder}". Name another folder with --validate-on.')
    if budget is not None and not folders:
        raise InputError("--budget limits the refining of the period, which needs --validate-on DIR.")
    return Options(
        every=every,
        nodes=_nodes("all" if nodes is None else nodes),
        compute_from=compute_from or "auto",
        blocked_after=_time(blocked_after, "--blocked-after"),
        prepare=prepare,
        validate_on=folders,
        budget=_time(budget, "--budget"),
    )


def _time(given: float | str | None, flag: str) -> float | None:
    seconds = None if given is None else parse_time(given)
    if seconds is not None and not 0 < seconds < 1e8:
        raise InputError(f"{flag} must be more than 0 and less than three years, not {given}.")
    return seconds


def _nodes(given: str | int | Sequence[str]) -> str | int | tuple[str, ...]:
    if isinstance(given, str):
        if given in ("all", "auto"):
            return given
        given = int(given) if given.isdecimal() else [name.strip() for name in given.split(",")]
    if given < 1 if isinstance(given, int) else not (given and all(given)):
        raise InputError("--throttle-nodes is all, auto, a number from 1, or names such as rank0,rank3.")
    return given if isinstance(given, int) else tuple(dict.fromkeys(given))

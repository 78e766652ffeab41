import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from longpole._base.files import StrPath
from longpole._base.results import Caveat
from longpole._features.show import TraceSummary, show
from longpole._features.trace.record import finish, record
from longpole._features.trace.throttle.options import checked
from longpole._features.trace.throttle.run import throttled_trace


def trace(
    command: Sequence[StrPath],
    out: StrPath,
    *,
    only: Sequence[StrPath] = (),
    anonymise: bool = False,
    spool: StrPath = "/tmp",
    force: bool = False,
    environment: Mapping[str, str] | None = None,
    stdout: IO[Any] | None = None,
    throttle: bool = False,
    throttle_every: int | None = None,
    throttle_nodes: str | int | Sequence[str] | None = None,
    compute_from: str | None = None,
    blocked_after: float | str | None = None,
    prepare: str | None = None,
    validate_on: Sequence[StrPath] = (),
    budget: float | str | None = None,
    progress: Callable[[str], None] | None = None,
) -> TraceSummary:
    """Runs ``command``, saves its trace as the folder ``out``, and returns what :func:`show` says of it.

    A command that fails or is killed raises nothing: the result has its ``exit_code``.

    ``only`` keeps just the files in those folders. ``anonymise`` replaces all names by numbers. ``spool``
    is a folder that every host has, for the raw records. ``force`` replaces an earlier trace.
    ``environment`` and ``stdout`` are the command's.

    ``throttle`` runs the command again for each node, to find dependencies of any kind. The arguments up to
    ``budget`` are the flags of docs/reference/throttle.md, and each implies it.
    ``progress`` is given sentences.
    """
    run = partial(record, command, only=only, spool=spool, environment=environment, stdout=stdout)
    asked = (throttle_every, throttle_nodes, compute_from, blocked_after, prepare, budget)
    folders = [only] if isinstance(only, str | os.PathLike) else only
    if not (throttle or validate_on or any(option is not None for option in asked)):
        run(out, anonymise=anonymise, force=force)
        return _doubting_scope(show(out), folders)
    summary = throttled_trace(
        partial(run, keep_spool=False),  # A series goes on from its own finished runs.
        Path(out),
        checked(throttle_every, throttle_nodes, compute_from, blocked_after, prepare, validate_on, budget),
        identity={
            "command": [os.fspath(word) for word in command],
            "only": [os.fspath(folder) for folder in folders],
            "folder": str(Path.cwd()),
            "programs": _versions(command),
        },
        anonymise=anonymise,
        force=force,
        environment=environment,
        say=progress or (lambda _: None),
    )
    return _doubting_scope(summary, folders)


def finish_trace(
    spool: StrPath, out: StrPath, *, anonymise: bool = False, force: bool = False
) -> TraceSummary:
    """Saves as ``out`` the records that :func:`trace` left in the folder ``spool``, and then removes them.

    Other hosts' folders are looked for beside it. While one is missing, none is removed.
    """
    finish(spool, out, anonymise, force)
    return show(out)


def _versions(command: Sequence[StrPath]) -> list[int]:
    """When each program that it names was last changed. The runs of an earlier build are of no use."""
    programs = filter(None, (shutil.which(os.fspath(word)) for word in command))
    return [Path(program).stat().st_mtime_ns for program in programs]


def _doubting_scope(summary: TraceSummary, only: Sequence[StrPath]) -> TraceSummary:
    """A mistyped folder cannot be refused in advance, as the program may make it."""
    if summary.files or not only:
        return summary
    folders = ", ".join(str(Path(folder).resolve()) for folder in only)
    caveat = Caveat(
        "nothing_kept", f"the program opened no file in {folders}.", "Check the folder of --only."
    )
    return replace(summary, warnings=(*summary.warnings, caveat))

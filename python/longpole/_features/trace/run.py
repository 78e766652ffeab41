import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from longpole._base.files import StrPath
from longpole._base.options import takes
from longpole._base.results import Caveat
from longpole._features.show.result import TraceSummary
from longpole._features.show.run import show
from longpole._features.trace.options import TraceOptions
from longpole._features.trace.record import finish, record
from longpole._features.trace.throttle.options import ThrottleOptions
from longpole._features.trace.throttle.run import throttled_trace


@takes(TraceOptions)
def trace(options: TraceOptions) -> TraceSummary:
    """Runs ``command``, saves its trace as the folder ``out``, and returns what :func:`show` says of it.

    A command that fails or is killed raises nothing: the result has its ``exit_code``.
    ``environment`` and ``stdout`` are the command's. ``progress`` is given sentences.
    """
    command, out, folders = options.command, options.out, options.only
    run = partial(
        record,
        command,
        only=folders,
        spool=options.spool,
        environment=options.environment,
        stdout=options.stdout,
    )
    if options.part(ThrottleOptions) == ThrottleOptions():
        run(out, anonymise=options.anonymise, force=options.force)
        return _doubting_scope(show(out), folders)
    summary = throttled_trace(
        partial(run, keep_spool=False),  # A series goes on from its own finished runs.
        Path(out),
        options.parsed(),
        identity={
            "command": [os.fspath(word) for word in command],
            "only": [os.fspath(folder) for folder in folders],
            "folder": str(Path.cwd()),
            "programs": _versions(command),
        },
        anonymise=options.anonymise,
        force=options.force,
        environment=options.environment,
        say=options.progress or (lambda _: None),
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

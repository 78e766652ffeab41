from collections.abc import Mapping, Sequence
from typing import IO, Any

from longpole._tracing.recording.record import StrPath, record
from longpole._tracing.showing import TraceSummary, show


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
) -> TraceSummary:
    """Runs ``command``, saves its trace as the folder ``out``, and returns what :func:`show` says of it.

    A command that fails or is killed raises nothing: the result has its ``exit_code``.

    ``only`` keeps just the files in those folders. ``anonymise`` replaces all names by numbers. ``spool``
    is a folder that every host has, for the raw records. ``force`` replaces an earlier trace.
    ``environment`` and ``stdout`` are the command's.
    """
    record(
        command,
        out,
        only=only,
        anonymise=anonymise,
        spool=spool,
        force=force,
        environment=environment,
        stdout=stdout,
    )
    return show(out)

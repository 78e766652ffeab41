"""Which of a trace's files move to other storage, and which keep their traced times."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from longpole._base.files import StrPath
from longpole._base.results import Result
from longpole._base.units import format_value
from longpole._base.wording import counted, listing, printable

Selection = Literal["everything", "data"] | dict[str, list[tuple[str, str]]]
"""As crates/graph declares it."""

REASONS = {
    "other_mount": "another mount",
    "system": "the system's",
    "packages": "installed packages",
    "temporary": "temporary",
    "not_chosen": "not chosen",
}
_NAMED = 3


@dataclass(frozen=True)
class FolderSummary(Result):
    """Files of one part of the tree, which all move or all stay."""

    path: str
    """The deepest folder that holds them."""
    mount: str
    stays: str | None
    """Why: other_mount, system, packages, temporary or not_chosen. None if they move."""
    files: int
    calls: int
    bytes_read: int
    bytes_written: int
    io_seconds: float


def selection_of(only: Sequence[StrPath], otherwise: Selection = "data") -> Selection:
    """A trace has links resolved as they were where it was made, so a folder counts in both spellings."""
    folders = [(_as_traced(os.path.normpath(path)), _as_traced(os.path.realpath(path))) for path in only]
    return {"only": folders} if folders else otherwise


def _as_traced(path: str) -> str:
    return os.fsencode(path).replace(b"\\", rb"\x5c").decode(errors="backslashreplace")


def what_moves(folders: Sequence[FolderSummary]) -> str:
    moved, stayed = [one for one in folders if not one.stays], [one for one in folders if one.stays]
    if not stayed:
        return f"All the job's files are moved: {_named(moved)}."
    return (
        f"Moved: {_named(moved)}. Kept at their traced times: {_named(stayed)}. "
        "To choose otherwise, use --only."
    )


def _named(folders: Sequence[FolderSummary]) -> str:
    def name(folder: FolderSummary) -> str:
        about = REASONS[folder.stays] if folder.stays else counted(folder.files, "file")
        return f"{printable(folder.path or '.')} ({about}, {format_value(folder.io_seconds, 's')} of I/O)"

    names = [name(folder) for folder in folders[:_NAMED]]
    if rest := folders[_NAMED:]:
        seconds = format_value(sum(folder.io_seconds for folder in rest), "s")
        names.append(f"{counted(len(rest), 'other folder')} ({seconds})")
    return listing(names) if names else "nothing"

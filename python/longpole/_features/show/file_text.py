"""Which files and folders took a trace's I/O time."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from longpole._base.folders import REASONS, FolderSummary
from longpole._base.units import format_size, format_value
from longpole._base.wording import counted, printable
from longpole._features.show.result import FileSummary, MountSummary
from longpole._render.blocks import Table
from longpole._render.phrases import percent

Files = Sequence[FileSummary]
_COLUMNS = ("read", "written", "reads", "writes", "I/O", "share")
_FEW_FILES = 10
"""So many are taken in at a glance, with no table of their folders."""


def costliest(files: Files) -> Iterator[str]:
    """Names the file that took most of the time, or else the folder."""
    if len(files) < 2 or not (total := _seconds(files)):
        return
    folders = _folders(files)
    name, seconds = files[0].path, files[0].io_seconds
    if seconds < total / 2 and len(folders) > 1 and len(folders[0][1]) > 1:
        name, seconds = folders[0][0], _seconds(folders[0][1])
    yield f"{percent(seconds / total)} of the files' I/O time went to {printable(name)}."


def file_tables(files: Files, most: int, longest_path: int | None) -> Iterator[Table]:
    def row(name: str, some: Files) -> list[str]:
        return [
            _shortened(name, longest_path),
            *sizes(sum(file.bytes_read for file in some), sum(file.bytes_written for file in some)),
            f"{sum(file.reads for file in some):,}",
            f"{sum(file.writes for file in some):,}",
            format_value(_seconds(some), "s"),
            percent(_seconds(some) / total) if _seconds(some) else "-",
        ]

    def table(noun: str, groups: Sequence[tuple[str, Files]]) -> Table:
        others = [file for _, some in groups[most:] for file in some]
        rest = row(f"and {len(groups) - most:,} more", others) if others else ()
        return Table([[noun, *_COLUMNS], *(row(*group) for group in groups[:most])], "<>>>>>>", rest)

    total, folders = _seconds(files), _folders(files)
    if len(files) > _FEW_FILES and 1 < len(folders) < len(files):
        yield table("folder", folders)
    if files:
        yield table("file", [(file.path, [file]) for file in files])


def place_tables(
    mounts: Sequence[MountSummary], folders: Sequence[FolderSummary], most: int, longest_path: int | None
) -> Iterator[Table]:
    """Unlike the tables of files, these also count look-ups of files that were never opened."""

    def row(place: MountSummary | FolderSummary) -> list[str]:
        amounts = f"{place.files:,}", f"{place.calls:,}", *sizes(place.bytes_read, place.bytes_written)
        return [_shortened(place.path or ".", longest_path), *amounts, format_value(place.io_seconds, "s")]

    def fate(folder: FolderSummary) -> str:
        return f"stays: {REASONS[folder.stays]}" if folder.stays else "moves"

    columns = "files", "calls", "read", "written", "I/O"
    if mounts:
        yield Table([["mount", *columns], *map(row, mounts[:most])], "<>>>>>").of(len(mounts))
    if len(folders) > 1:
        rows = [[*row(folder), fate(folder)] for folder in folders[:most]]
        yield Table([["tree", *columns, "in a replay"], *rows], "<>>>>><").of(len(folders))


def _shortened(path: str, longest: int | None) -> str:
    return printable(f"...{path[3 - longest :]}" if longest and len(path) > longest else path)


def sizes(*counts: int) -> list[str]:
    return [format_size(count) if count else "-" for count in counts]


def _folders(files: Files) -> list[tuple[str, Files]]:
    inside = defaultdict(list)
    for file in files:
        inside[posixpath.dirname(file.path) or "."].append(file)
    named = [(f"{folder} ({counted(len(some), 'file')})", some) for folder, some in inside.items()]
    return sorted(named, key=lambda folder: -_seconds(folder[1]))


def _seconds(files: Files) -> float:
    return sum(file.io_seconds for file in files)

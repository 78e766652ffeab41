"""Which files and folders took a trace's I/O time."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from longpole._base.units import format_size, format_value
from longpole._base.wording import counted, printable
from longpole._features.show.result import FileSummary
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
        if longest_path and len(name) > longest_path:
            name = f"...{name[3 - longest_path :]}"
        return [
            printable(name),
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

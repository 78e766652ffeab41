"""What every input looks like once it is open: named columns, of which some can be loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats, Labels
from longpole._base.wording import listing, shorten
from longpole._inputs.tables import headers

PREVIEW_ROWS = 300


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    name: str
    """Empty if the table has no header."""
    preview: tuple[str, ...]
    """The first cells."""
    unit: str | None = None

    def __str__(self) -> str:
        return f'"{shorten(self.name)}"' if self.name else str(self.index + 1)


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN where the cell is missing."""
    units: Labels | None = None
    """What stood after each number, if anything did."""


@dataclass(frozen=True)
class Loaded:
    numbers: Mapping[Column, Numbers]
    labels: Mapping[Column, Labels]
    place_of: Callable[[int], str]
    """Where a row stands, for a message: "line 12"."""
    restarts: tuple[int, ...] = ()
    """The rows before which the header stands again, as where files were joined."""
    comments: tuple[str, ...] = ()
    """The comment lines below the header."""
    warnings: tuple[Caveat, ...] = ()


class Table(Protocol):
    name: str
    columns: Sequence[Column]

    def load(self, numbers: Sequence[Column], labels: Sequence[Column]) -> Loaded:
        """Reads the table, once. Text such as dates is loaded as labels."""


def find_column(table: Table, name: str) -> Column | None:
    """The column with this name, however it is spelled."""
    found = [column for column in table.columns if column.name == name]
    for spell in (headers.key, headers.stem):
        for key in headers.keys_meaning(name):
            found = found or [column for column in table.columns if column.name and spell(column.name) == key]
    if len(found) > 1:
        numbers = " and ".join(str(table.columns.index(column) + 1) for column in found)
        raise InputError(
            f'{table.name}: "{name}" could be columns {numbers}. Give one of these numbers instead.'
        )
    return found[0] if found else None


def require_column(table: Table, name: str) -> Column:
    """The column with this name, or else with this number, counted from 1."""
    if column := find_column(table, name):
        return column
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    if any(column.name for column in table.columns):
        raise InputError(f'{table.name} has no column "{name}". Its columns are {listing(table.columns)}.')
    raise InputError(
        f'{table.name} has no column "{name}". With no header, give a number up to {len(table.columns)}.'
    )

"""What every input looks like once it is open: named columns, of which some can be loaded."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats, Labels
from longpole._base.units import time_unit
from longpole._base.wording import listing, shorten
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.headers import Role
from longpole._native import parse_cell

PREVIEW_ROWS = 300

_HOSTS = re.compile(r"(?:(?:n|num|number_of|client)_?)?(?:hosts|nodes|machines)|(?:host|node)_?count")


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

    key = cached_property(lambda self: headers.key(self.name))
    role = cached_property(lambda self: headers.role_of(self.name))
    is_numeric = cached_property(lambda self: cells.is_numeric(self.preview) or self.holds_durations)
    counts_rows = cached_property(lambda self: cells.counts_rows(self.preview))
    only_rises = cached_property(lambda self: cells.only_rises(self.preview))

    @property
    def is_kind(self) -> bool:
        return self.role is Role.KIND or self.counts_hosts

    @property
    def counts_hosts(self) -> bool:
        """Hosts that are known by a number have a longer one, or zeros before it."""
        return bool(_HOSTS.fullmatch(self.key)) and self.mostly(re.compile(r"[1-9]\d{0,3}(?:\.0)?").fullmatch)

    @property
    def holds_durations(self) -> bool:
        """Slurm and spreadsheets write a duration like a time of day, and only the column's name tells."""
        words = set(headers.words(self.name))
        is_named = self.role is Role.DURATION and words.isdisjoint(
            {"local", "utc", "day", "submit", "finish", "of"}
        )
        return bool(is_named or words & {"elapsed", "walltime"}) and any(
            map(cells.DURATION.fullmatch, self.preview)
        )

    def mostly(self, test: Callable[[str], object]) -> bool:
        filled = [cell for cell in self.preview if cell]
        return sum(bool(test(cell)) for cell in filled) > len(filled) / 2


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


def numbers_in(
    labels: Labels, column: Column, decimal: str | None, name: str, place_of: Callable[[int], str]
) -> Numbers:
    """Of a column that was loaded as text."""
    texts, parsed, are_durations = [str(text) for text in labels.names], [], column.holds_durations
    decimal = decimal or cells.decimal_mark(texts)
    for code, text in enumerate(texts):
        if are_durations and (clock := cells.DURATION.fullmatch(text.replace(",", "."))):
            parsed.append((round(np.dot([*map(float, clock.groups("0"))], [86400, 3600, 60, 1]), 6), "s"))
        elif number := parse_cell(text, decimal):
            parsed.append(number)
        else:
            where = f"{name}, {place_of(int(np.argmax(labels.codes == code)))}"
            raise InputError(f'{where}: "{shorten(text)}" is not a number.')
    units = cells.make_labels((unit for _, unit in parsed), labels.codes)
    return Numbers(
        np.array([value for value, _ in parsed])[labels.codes], units if any(units.names) else None
    )


def unit_column(table: Table, values: Column) -> Column | None:
    """The column that gives each value's unit: one named for it, the next one, or one that all share."""
    for column in table.columns:
        words = headers.words(column.name)
        if (rest := [word for word in words if word not in ("unit", "units")]) != words and rest:
            if rest in (own := headers.words(values.name), [word for word in own if word != "value"]):
                return column
        elif column.index == values.index + 1 and (
            column.role is Role.UNIT or (not column.name and column.mostly(headers.known_unit))
        ):
            return column
    shared = [column for column in table.columns if column.role is Role.UNIT]
    if len(shared) != 1 or values.unit:
        return None
    before = [
        one for one in table.columns if one.index + 1 == shared[0].index < values.index and one.is_numeric
    ]
    is_taken = values.role is not Role.VALUE and any(
        one.role not in (Role.KIND, Role.BOOKKEEPING) for one in before
    )
    clashes = values.role is Role.DURATION and not any(map(time_unit, shared[0].preview))
    return None if is_taken or clashes else shared[0]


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

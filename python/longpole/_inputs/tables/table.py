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

_NO_RESULTS = (Role.KIND, Role.BOOKKEEPING)
_OF_A_CLOCK = {"local", "utc", "day", "submit", "finish", "of"}
_MACHINES = {"host", "node", "machine"}
_COUNTED = {
    *_MACHINES,
    *"client server target ost mdt gpu core worker writer reader thread task rank".split(),
}
_COUNT_WORDS = {"n", "num", "number", "no", "nr", "of", "count", "total", "used"}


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

    @cached_property
    def key(self) -> str:
        return headers.key(self.name)

    @cached_property
    def role(self) -> Role | None:
        return Role.KIND if self._counts(_COUNTED) else headers.role_of(self.name)

    @cached_property
    def is_numeric(self) -> bool:
        return cells.is_numeric(self.preview) or self.holds_durations

    @property
    def counts_hosts(self) -> bool:
        return self._counts(_MACHINES)

    def _counts(self, things: set[str]) -> bool:
        """Whether it says how many, and not which. A long number, or one with zeros before it, is a name."""
        words = headers.words(
            re.sub(r"(?i)^n(?:um)?(?=host|node|client|server|gpu)|(?=count$)", " ", self.name)
        )
        *before, noun = [word for word in words if word not in _COUNT_WORDS] or [""]
        if noun.removesuffix("s") not in things or before not in ([], ["client"]):
            return False
        is_plural = noun.endswith("s") or "count" in words
        return is_plural and self.mostly(re.compile(r"[1-9]\d{0,3}(?:\.0)?").fullmatch)

    @property
    def holds_durations(self) -> bool:
        """Slurm and spreadsheets write a duration like a time of day, and only the column's name tells."""
        words = set(headers.words(self.name))
        is_named = words & {"elapsed", "walltime"} or (self.role is Role.DURATION and not words & _OF_A_CLOCK)
        return bool(is_named) and any(map(cells.DURATION.fullmatch, self.preview))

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
    values, units = zip(*parsed, strict=True) if parsed else ((), ())
    return Numbers(
        np.array(values)[labels.codes], cells.make_labels(units, labels.codes) if any(units) else None
    )


def unit_column(table: Table, values: Column) -> Column | None:
    """The column that gives each value's unit: one named for it, the next one, or one that all share."""
    name = values.key.removesuffix("_value")
    for one in table.columns:
        is_unit = one.role is Role.UNIT or (not one.name and one.mostly(headers.known_unit))
        is_named = re.sub("units|uom", "unit", one.key) in (
            f"{name}_unit",
            f"unit_{name}",
            f"{values.key}_unit",
        )
        if is_named or (is_unit and one.index == values.index + 1):
            return one
    shared, *others = [one for one in table.columns if one.role is Role.UNIT] or [values]
    # In "bw,unit,latency" the unit is that of bw alone.
    owners = [one for one in table.columns if one.is_numeric and one.index + 1 == shared.index < values.index]
    is_taken = values.role is not Role.VALUE and any(one.role not in _NO_RESULTS for one in owners)
    clashes = values.unit or (values.role is Role.DURATION and not any(map(time_unit, shared.preview)))
    return None if shared is values or others or is_taken or clashes else shared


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

"""Settles on one unit, given what the header, the cells and the caller say."""

from collections.abc import Callable, Iterable

import numpy as np

from longpole._base.errors import InputError
from longpole._base.samples import Floats
from longpole._base.units import SECONDS_PER, time_unit
from longpole._base.wording import shorten
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import Numbers


def finest(units: Iterable[str]) -> str:
    return min(units, key=SECONDS_PER.__getitem__)


def convert(values: Floats, unit: str, target: str) -> Floats:
    """By a whole factor, which rounds once: 1500 ms is exactly 1.5 s."""
    if unit == target:
        return values
    ratio = SECONDS_PER[unit] / SECONDS_PER[target]
    with np.errstate(over="ignore"):
        return values * round(ratio) if ratio > 1 else values / round(1 / ratio)


def in_one_unit(
    numbers: Numbers, stated: str | None, declared: str | None, name: str, place_of: Callable[[int], str]
) -> tuple[Floats, str | None]:
    """``stated`` is the column's unit by its header or format, and ``declared`` the caller's."""
    values, spelled = numbers.values, numbers.units
    if spelled is None or not (present := ~np.isnan(values)).any():
        _check_declared(name, declared, [stated] if stated else [])
        return values, stated or declared

    def refuse(spelling: str, reason: str) -> InputError:
        row = int((cells.rows_named(spelled, [spelling]) & present).argmax())
        return InputError(
            f'{name}, {place_of(row)}: "{shorten(f"{values[row]:g} {spelling}".strip())}" {reason}'
        )

    spellings = [str(spelling) for spelling in cells.take_rows(spelled, present).names]
    units = {spelling: headers.known_unit(spelling) for spelling in spellings if spelling}
    if "m" in units and any(unit in SECONDS_PER for unit in [stated, *units.values()]):
        units["m"] = time_unit("m")
    if len(spellings) == 1 and not stated and units:
        units = {spelling: unit or spelling for spelling, unit in units.items()}
    found = list(dict.fromkeys(filter(None, [stated, *units.values()])))
    for spelling, unit in units.items():
        if unit is None:
            raise refuse(spelling, "is not a number with a known unit. Correct the cell.")
        if unit != found[0] and not {unit, found[0]} <= SECONDS_PER.keys():
            raise refuse(spelling, f"cannot be converted to {found[0]}, the unit of other values.")
    _check_declared(name, declared, [stated] if stated else found)
    target = stated or declared
    if not target and found and np.any(values[cells.rows_named(spelled, [""]) & present]):
        raise refuse("", "has no unit, but other values do. Give its unit with --unit.")
    target = target or (finest(found) if len(found) > 1 else next(iter(found), None))
    for spelling, unit in units.items():
        if unit and target and unit != target:
            rows = cells.rows_named(spelled, [spelling])
            values[rows] = convert(values[rows], unit, target)
    return values, target


def _check_declared(name: str, declared: str | None, stated: list[str]) -> None:
    if declared and stated and declared not in stated:
        raise InputError(
            f"{name} gives its values in {' and '.join(stated)}, but --unit says {declared}. "
            "--unit names a unit that the input lacks; it does not convert."
        )

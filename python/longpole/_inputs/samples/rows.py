"""Which rows are samples: not those that failed, have no value, or have one that no request can take."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Attempts, Floats
from longpole._base.units import SECONDS_PER
from longpole._base.wording import counted, listing, shorten
from longpole._inputs.samples.attempts import AttemptColumns
from longpole._inputs.samples.recipe import Recipe
from longpole._inputs.tables import cells
from longpole._inputs.tables.table import Loaded

_TIMED_OUT = re.compile(r"e?timed?[ _]?out", re.IGNORECASE)


@dataclass(frozen=True)
class Chosen:
    keep: NDArray[np.bool_]
    timed_out: NDArray[np.bool_] | None
    attempts: Attempts | None
    warnings: list[Caveat]


def choose_rows(
    name: str,
    recipe: Recipe,
    values: Floats,
    unit: str | None,
    loaded: Loaded,
    more: AttemptColumns,
    keep_all: bool,
) -> Chosen:
    """With ``keep_all`` every row is kept, and one that is no sample gets the value 0."""
    empty, failed, timed_out = np.isnan(values), np.zeros(len(values), bool), None
    impossible = _impossible(values, unit)
    if more.errors and (causes := more.causes(loaded)):
        errors = loaded.labels[more.errors]
        late = cells.rows_named(errors, [one for one in causes if _TIMED_OUT.fullmatch(str(one))])
        late &= (values > 0) & ~impossible
        failed, timed_out = cells.rows_named(errors, causes) & ~late, late if late.any() else None
    keep, warnings, attempts = ~(empty | failed | impossible), [], None
    for code, rows, noun in (
        ("failed_requests", failed, "failed request"),
        ("empty_cells", empty & ~failed, "empty or NaN cell"),
        ("impossible_values", impossible & ~failed, "impossible value"),
    ):
        if rows.any():
            first = int(rows.argmax())
            what = "" if empty[first] and rows is not failed else f" ({values[first]:g})"
            what = (
                f" ({listing([shorten(str(one)) for one in cells.take_rows(errors, failed).names], 3)})"
                if rows is failed
                else what
            )
            count = counted(np.count_nonzero(rows), noun)
            warnings.append(
                Caveat(code, f"{name}: left out {count}{what}, the first at {loaded.place_of(first)}.")
            )
    if keep_all and (failed.any() or keep.any()):
        values[impossible] = np.nan
        attempts = more.read(loaded, values, recipe.settings.get("started"))
        values[attempts.blank | attempts.failed & ~(np.isfinite(values) & (values > 0))] = 0
        keep[:], warnings = True, [one for one in warnings if one.code == "impossible_values"]
    elif not keep.any():
        left_out = "" if empty.all() and not failed.any() else f"{warnings[0].message} No samples remain."
        raise InputError(left_out or f"{name} has no values in column {recipe.values}.")
    return Chosen(keep, timed_out, attempts, warnings + _check_signs(name, values, unit, keep, loaded))


def _impossible(values: Floats, unit: str | None) -> NDArray[np.bool_]:
    found, large = np.zeros(len(values), bool), np.flatnonzero(values > 1e9)
    # A request whose start was never set seems to have run since 1970.
    age = values[large] * min(SECONDS_PER[unit], 1) if unit in SECONDS_PER else 0
    found[large] = cells.is_wrapped(values[large]) | ((age > 1e9) & (age < 4e9))
    return found


def _check_signs(
    name: str, values: Floats, unit: str | None, keep: NDArray[np.bool_], loaded: Loaded
) -> list[Caveat]:
    if (infinite := np.isinf(values) & keep).any():
        raise InputError(
            f"{name}, {loaded.place_of(int(infinite.argmax()))}: the value is infinite. "
            "If the request never returned, put in how long it was waited for, or remove it."
        )
    if not (negative := (values < 0) & keep).any():
        return []
    first = f"{name}, {loaded.place_of(row := int(negative.argmax()))}: {values[row]:g}"
    if unit in SECONDS_PER:
        fix = "If it marks a failure, or a clock that was set back, remove it."
        raise InputError(f"{first} {unit} is a negative time. {fix}")
    message = f"{first} is negative ({counted(np.count_nonzero(negative), 'such value')} in all)."
    return [Caveat("negative_values", message, "They were kept, but a response time cannot be negative.")]

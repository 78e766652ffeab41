"""Which rows are samples: not those that failed, have no value, or have one that no request can take."""

import re

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats
from longpole._base.units import SECONDS_PER
from longpole._base.wording import counted, listing, shorten
from longpole._inputs.samples.attempts import AttemptColumns
from longpole._inputs.tables import cells
from longpole._inputs.tables.table import Loaded

Mask = NDArray[np.bool_]

_TIMED_OUT = re.compile(r"e?timed?[ _]?out", re.IGNORECASE)


def choose_rows(
    name: str, values: Floats, unit: str | None, loaded: Loaded, marks: AttemptColumns
) -> tuple[Mask, Mask | None, list[Caveat]]:
    """The rows to keep, those that timed out, and what was left out. Impossible values become NaN."""
    failed, timed_out, warnings = np.zeros(len(values), bool), None, []

    def count(code: str, rows: Mask, noun: str, such_as: str = "") -> None:
        if rows.any():
            what, first = counted(np.count_nonzero(rows), noun), loaded.place_of(int(rows.argmax()))
            warnings.append(Caveat(code, f"{name}: left out {what}{such_as}, the first at {first}."))

    empty, impossible = np.isnan(values), _impossible(values, unit)
    if marks.errors and (causes := marks.causes(loaded)):
        errors = loaded.labels[marks.errors]
        late = cells.rows_named(errors, [cause for cause in causes if _TIMED_OUT.fullmatch(str(cause))])
        late &= (values > 0) & ~impossible
        failed, timed_out = cells.rows_named(errors, causes) & ~late, late if late.any() else None
        shown = [shorten(str(cause)) for cause in cells.take_rows(errors, failed).names]
        count("failed_requests", failed, "failed request", f" ({listing(shown, 3)})")
    count("empty_cells", empty & ~failed, "empty or NaN cell")
    count(
        "impossible_values", impossible & ~failed, "impossible value", f" ({values[impossible.argmax()]:g})"
    )
    values[impossible] = np.nan
    return ~(empty | failed | impossible), timed_out, warnings


def _impossible(values: Floats, unit: str | None) -> Mask:
    found, large = np.zeros(len(values), bool), np.flatnonzero(values > 1e9)
    # A request whose start was never set seems to have run since 1970.
    age = values[large] * min(SECONDS_PER[unit], 1) if unit in SECONDS_PER else 0
    found[large] = cells.is_wrapped(values[large]) | ((age > 1e9) & (age < 4e9))
    # Scripts write -1 for a failure. Many negative times are rather differences, and an error.
    if unit in SECONDS_PER and np.count_nonzero(negative := values < 0) * 4 <= len(values):
        found |= negative
    return found


def check_signs(name: str, values: Floats, unit: str | None, keep: Mask, loaded: Loaded) -> list[Caveat]:
    if (infinite := np.isinf(values) & keep).any():
        raise InputError(
            f"{name}, {loaded.place_of(int(infinite.argmax()))}: the value is infinite. "
            "If the request never returned, put in how long it was waited for, or remove it."
        )
    if not (negative := (values < 0) & keep).any():
        return []
    first = f"{name}, {loaded.place_of(row := int(negative.argmax()))}: {values[row]:g}"
    if unit in SECONDS_PER:
        fix = "If they mark failures, remove them. Otherwise name another --column."
        raise InputError(f"{first} {unit} is a negative time, as are over a quarter of the values. {fix}")
    message = f"{first} is negative ({counted(np.count_nonzero(negative), 'such value')} in all)."
    return [Caveat("negative_values", message, "They were kept, but a response time cannot be negative.")]

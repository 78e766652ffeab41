"""Which rows of a table are requests that failed, and when each was made."""

import errno
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone

import numpy as np

from longpole._base.errors import InputError
from longpole._base.samples import Attempts, Floats, Label
from longpole._inputs.runs.table.dates import is_date, read_dates
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import Column, Loaded, Table

_ERRNO = "|".join(errno.errorcode.values())
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(?:[eE][-+]?\d+)?")
_NO_ERROR = rf"|0|-|n/?a|nan|null|nil|none|no|false|ok|success|{_FRACTION.pattern}"
_FAILURES = {
    name: re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for names, pattern in {
        "error err errno error_code exit_code rc failed": rf"(?!(?:{_NO_ERROR})\Z).+",
        "status state outcome result": rf"(fail|error|abort|crash).*|timed?[ _]?out|{_ERRNO}|-\d+|[45]\d\d",
        "ok success": "0|no|false",
    }.items()
    for name in names.split()
}
"""For each name of a column, the cells in it that mark a failure."""
_CLOCK_WORDS = {"start", "started", "begin", "timestamp", "ts", "epoch"}


@dataclass(frozen=True)
class AttemptColumns:
    errors: Column | None
    clock: Column | None
    dates: Column | None

    @classmethod
    def of(cls, table: Table, schema: Schema, request: Request) -> "AttemptColumns":
        others = [column for column in table.columns if column is not schema.values]
        marks = [one for one in others if one.key in _FAILURES and not one.mostly(_FRACTION.fullmatch)]
        timed = others if request.attempts and request.clock else []
        return cls(
            schema.errors or next((one for one in marks if one.name not in request.labels), None),
            schema.starts or next(filter(_is_clock, timed), None),
            next((one for one in timed if one.preview and all(map(is_date, one.preview[:3]))), None),
        )

    def causes(self, loaded: Loaded) -> list[Label]:
        """The cells that mark a failure."""
        if not self.errors:
            return []
        pattern = _FAILURES.get(self.errors.key, _FAILURES["error"])
        return [name for name in loaded.labels[self.errors].names if pattern.fullmatch(str(name))]

    def read(self, loaded: Loaded, values: Floats, started: str | None) -> Attempts:
        """``started`` is the date from which the table's clock counts."""
        failed = np.zeros(len(values), bool)
        if self.errors:
            failed = cells.rows_named(loaded.labels[self.errors], self.causes(loaded))
        clock = np.full(len(values), np.nan)
        if self.clock and not (started and loaded.restarts):  # joined probes each count from zero
            clock = loaded.numbers[self.clock].values + _seconds((started,) if started else ()).sum()
        elif self.dates:
            dates = loaded.labels[self.dates]
            clock = _seconds(dates.names)[dates.codes]
        return Attempts(failed, np.isnan(values) & ~failed, clock)


def _is_clock(column: Column) -> bool:
    if not all(map(cells.is_number, column.preview)):
        return False
    if headers.key(column.name) in ("time", "t"):  # which may be a second duration
        steps = np.diff([cells.number_in(cell) or 0 for cell in column.preview])
        return bool((steps >= 0).sum() > 0.75 * len(steps))
    return bool(_CLOCK_WORDS.intersection(headers.words(column.name)))


def _seconds(dates: tuple[Label, ...]) -> Floats:
    moments: list[datetime | None] = [None] * len(dates)
    with suppress(InputError):
        moments = list(read_dates([*map(str, dates)], None, timezone.utc, str)[0])
    return np.array([moment.timestamp() if moment else np.nan for moment in moments])

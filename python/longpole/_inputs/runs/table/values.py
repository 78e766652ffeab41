"""The columns of numbers as metrics, in the units in which they are kept."""

import math
from collections.abc import Iterator
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.runs import Better, Metric
from longpole._base.wording import shorten
from longpole._inputs.runs.measures import better_of, known_measure, measure, split_unit
from longpole._inputs.runs.table.sheet import Sheet, texts_of
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import Column

_DIRECTIONS: dict[str, Better] = headers.by_word(
    {"larger": "larger higher more up", "smaller": "smaller lower less down"}
)
_SIGNED = {*"diff difference delta change offset skew drift gain slack residual error ref thres z".split()}


class MetricReader:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.spellings: dict[str, tuple[str, float]] = {}
        """The first unit of each metric, with its size."""
        self.impossible: dict[int, str] = {}
        """The rows that had a value which no measurement gives, and that value."""
        self._sheet, self._options, self._kept = sheet, options, dict[str, str | None]()

    def read(self) -> list[list[Metric | None]]:
        """For each column, a metric for each row that has a value."""
        columns, better = list(self._sheet.numbers), self._options.better
        titles = [one.name or (f"column_{one.index + 1}" if columns[1:] else "value") for one in columns]
        plain = [split_unit(title)[0] for title in titles]
        read = []
        for column, title, name in zip(columns, titles, plain, strict=True):
            if plain.count(name) > 1:
                name = title if titles.count(title) == 1 else f"{title}_{column.index + 1}"
            read.append(list(self._metrics(column, name)))
        return _directed(read, better) if better else read

    def _metrics(self, column: Column, title: str) -> Iterator[Metric | None]:
        sheet, numbers = self._sheet, self._sheet.numbers[column]
        suffixes = texts_of(numbers.units) if numbers.units else sheet.blank
        texts = sheet.field("metric"), suffixes, sheet.units.get(column, sheet.blank), sheet.field("better")
        kinds: dict[tuple[str, ...], tuple[str, str | None, Better | None]] = {}
        for row, (value, *said) in enumerate(zip(numbers.values.tolist(), *texts, strict=True)):
            if not math.isfinite(value):
                yield None
                continue
            if (key := tuple(said)) not in kinds:
                kinds[key] = self._kind(row, column, title, *said)
            name, unit, better = kinds[key]
            if math.isfinite(kept := measure(unit).of(value)) and _is_possible(name, value, unit):
                yield Metric(name, kept, measure(unit).unit, better)
            else:
                self.impossible[row] = f"{shorten(name)} {value:g}"
                yield None

    def _kind(
        self, row: int, column: Column, title: str, metric: str, suffix: str, beside: str, direction: str
    ) -> tuple[str, str | None, Better | None]:
        """``suffix`` is the unit after the value, and ``beside`` the one in a column of its own."""
        name, unit = title, suffix or beside or split_unit(column.name)[1] or column.unit
        declared, alone = self._options.unit, len(self._sheet.numbers) == 1
        if metric:
            plain, unit = (metric, unit) if unit else split_unit(metric)
            name = plain if alone else f"{plain}_{title}"
        where = f'{self._sheet.place_of(row)}: "{shorten(name)}"'
        if unit and declared and alone and not suffix and measure(unit) != measure(declared):
            raise InputError(
                f"{where} is in {unit}, but --unit says {declared}. "
                "--unit names a unit that the input lacks; it does not convert."
            )
        scale = measure(unit := unit or declared)
        # In a long table, two kernels may well mean different things by one name.
        if not beside and (above := self._kept.setdefault(name, scale.unit)) != scale.unit:
            units = f"{shorten(unit or 'no unit')} here, but {shorten(above or 'no unit')} above"
            fix = "Give bare numbers a unit with --unit." if known_measure(unit or "s") else "Correct it."
            raise InputError(f"{where} has {units}. {fix}")
        if unit:
            self.spellings.setdefault(name, (unit, scale.factor))
        return name, unit, _DIRECTIONS.get(next(iter(headers.words(direction)), "")) or better_of(name, unit)


def _is_possible(name: str, value: float, unit: str | None) -> bool:
    """Scripts write -1 for a failure. No time, size or rate is negative, though a change of one may be."""
    if value >= 0:
        return not cells.is_wrapped(value)
    return not (known_measure(unit or "") or better_of(name, None)) or bool(_SIGNED & {*headers.words(name)})


def _directed(columns: list[list[Metric | None]], better: Better) -> list[list[Metric | None]]:
    """--better overrules a table of like metrics. In a mixed one, it is for those that have no direction."""
    are_alike = len({metric.better for column in columns for metric in column if metric}) == 1
    return [
        [replace(one, better=better) if one and (are_alike or not one.better) else one for one in column]
        for column in columns
    ]

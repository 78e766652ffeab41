"""A column of numbers as metrics, in the units in which they are kept."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from longpole._base.errors import InputError
from longpole._base.runs import Better, Metric
from longpole._base.wording import shorten
from longpole._inputs.runs.measures import better_of, known_measure, measure, split_unit
from longpole._inputs.runs.options import ReadOptions
from longpole._inputs.tables import headers
from longpole._inputs.tables.table import Column, Numbers

_DIRECTIONS: dict[str, Better] = {
    **dict.fromkeys(("larger", "higher", "more", "up"), "larger"),
    **dict.fromkeys(("smaller", "lower", "less", "down"), "smaller"),
}


@dataclass
class MetricReader:
    """``names``, ``units`` and ``directions`` have a cell for each row, which is empty in a wide table."""

    options: ReadOptions
    names: Sequence[str]
    units: Sequence[str]
    directions: Sequence[str]
    place_of: Callable[[int], str]
    spellings: dict[str, tuple[str, float]] = field(default_factory=dict)
    """The first unit of each metric, with its size."""
    _kept: dict[str, str | None] = field(default_factory=dict)

    def read(self, columns: dict[Column, Numbers]) -> list[list[Metric | None]]:
        """For each column, a metric for each row that has a finite value."""
        titles = [_title(column, len(columns)) for column in columns]
        plain = [split_unit(title)[0] for title in titles]
        read = []
        for at, (column, numbers) in enumerate(columns.items()):
            name = plain[at] if plain.count(plain[at]) == 1 else titles[at]
            name = name if titles.count(titles[at]) == 1 else f"{name}_{column.index + 1}"
            stated = split_unit(column.name)[1] or column.unit
            read.append(list(self._metrics(name, stated, numbers, alone=len(columns) == 1)))
        return _directed(read, self.options.better) if self.options.better else read

    def _metrics(
        self, title: str, stated: str | None, numbers: Numbers, alone: bool
    ) -> Iterator[Metric | None]:
        suffixes = numbers.units and [str(numbers.units.names[code]) for code in numbers.units.codes]
        kinds: dict[tuple[str, ...], tuple[str, str | None, Better | None]] = {}
        for row, value in enumerate(numbers.values.tolist()):
            if not math.isfinite(value):
                yield None
                continue
            cells = self.names[row], self.units[row], self.directions[row], suffixes[row] if suffixes else ""
            if cells not in kinds:
                kinds[cells] = self._kind(row, title, stated, alone, cells[3])
            name, unit, better = kinds[cells]
            scale = measure(unit)
            kept = scale.of(value)
            yield Metric(name, kept, scale.unit, better) if math.isfinite(kept) else None

    def _kind(
        self, row: int, title: str, stated: str | None, alone: bool, suffix: str
    ) -> tuple[str, str | None, Better | None]:
        name, unit = title, suffix or self.units[row] or stated
        if named := self.names[row]:
            plain, in_name = (named, None) if unit else split_unit(named)
            name, unit = plain if alone else f"{plain}_{title}", unit or in_name
        if (
            unit
            and self.options.unit
            and alone
            and not suffix
            and measure(unit) != measure(self.options.unit)
        ):
            raise InputError(
                f'{self.place_of(row)}: "{shorten(name)}" is in {unit}, but --unit says {self.options.unit}. '
                "--unit names a unit that the input lacks; it does not convert."
            )
        unit = unit or self.options.unit
        scale = measure(unit)
        # In a long table, two kernels may well mean different things by one name.
        if not self.units[row] and self._kept.setdefault(name, scale.unit) != scale.unit:
            advice = (
                "Give the unit of bare numbers with --unit." if known_measure(unit or "s") else "Correct it."
            )
            here, above = shorten(unit or "no unit"), shorten(self._kept[name] or "no unit")
            raise InputError(
                f'{self.place_of(row)}: "{shorten(name)}" has {here} here, but {above} above. {advice}'
            )
        if unit:
            self.spellings.setdefault(name, (unit, scale.factor))
        told = _DIRECTIONS.get(next(iter(headers.words(self.directions[row])), ""))
        return name, unit, told or better_of(name, unit)


def _directed(columns: list[list[Metric | None]], better: Better) -> list[list[Metric | None]]:
    """--better overrules a table of like metrics. In a mixed one, it is for those that have no direction."""
    are_alike = len({metric.better for column in columns for metric in column if metric}) == 1
    return [
        [replace(one, better=better) if one and (are_alike or not one.better) else one for one in column]
        for column in columns
    ]


def _title(column: Column, count: int) -> str:
    return column.name or ("value" if count == 1 else f"column_{column.index + 1}")

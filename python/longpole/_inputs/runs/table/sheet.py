"""A table of runs once it is loaded: its numbers, its dates, and its text by what that is for."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._base.samples import Labels
from longpole._base.tables import unguarded
from longpole._base.wording import listing, shorten
from longpole._inputs.runs.table.columns import column_uses, names_a_version
from longpole._inputs.runs.table.dates import read_dates
from longpole._inputs.runs.zones import chosen_zone
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import Column, Table, numbers_in

_SOFTWARE = re.compile("version|commit|revision|release|build|kernel|firmware")


class Sheet:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        uses = column_uses(table, options)
        loaded = table.load(
            uses.metrics,
            list(
                {*uses.time, *uses.fields.values(), *uses.units.values(), *uses.parameters, *uses.undecided}
            ),
        )
        texts = {column: texts_of(labels) for column, labels in loaded.labels.items()}
        self.name = table.name
        self.zone = chosen_zone(options.time_zone)
        self.line_of = loaded.place_of
        self.warnings = list(loaded.warnings)
        self.numbers = {column: loaded.numbers[column] for column in uses.metrics}
        self.units = {column: texts[beside] for column, beside in uses.units.items()}
        self.parameters = {_heading(column): texts[column] for column in uses.parameters}
        self.environment: dict[str, list[str]] = {}
        self.blank = [""] * len(self.numbers[uses.metrics[0]].values)
        self._fields = {meaning: texts[column] for meaning, column in uses.fields.items()}
        self.moments = self._read_moments([texts[column] for column in uses.time], options)
        for column in uses.undecided:
            if names_a_version(column) or not cells.is_numeric(list(set(texts[column]))):
                self._place_text(_heading(column), texts[column])
            elif not options.columns:
                labels = loaded.labels[column]
                self.numbers[column] = numbers_in(labels, column, options.decimal, self.name, self.line_of)
        self.warnings += self._likely_typos()
        if uses.passed_over:
            message = f"{self.name}: left out column {listing(uses.passed_over, 5)}, as no result."
            self.warnings.append(Caveat("columns_left_out", message, "To choose the columns, use --column."))

    def field(self, meaning: str) -> Sequence[str]:
        """Empty cells if the table has no such column."""
        return self._fields.get(meaning, self.blank)

    def place_of(self, row: int) -> str:
        return f"{self.name}, {self.line_of(row)}"

    def _read_moments(self, parts: list[list[str]], options: ReadOptions) -> Sequence[datetime | None]:
        if not parts:
            return [None] * len(self.blank)
        joined = [("-" if len(parts) == 3 else " ").join(row).strip() for row in zip(*parts, strict=True)]
        zoned = [
            f"{text}{'' if ':' in text else ' 00:00'} {zone}" if text and zone else text
            for text, zone in zip(joined, self.field("zone"), strict=True)
        ]
        moments, warnings = read_dates(zoned, options.date_order, self.zone, self.place_of)
        self.warnings += warnings
        return moments

    def _place_text(self, name: str, texts: list[str]) -> None:
        """Values that run side by side tell series apart. Those that follow one another are history."""
        distinct, times = set(texts), set(self.moments) - {None}
        if "" in distinct:
            return
        repeats = len(distinct) <= len(texts) / 2
        coincide = 0 < len(times) < len(set(zip(self.moments, texts, strict=True)))
        alternate = not times or sum(1 for _ in groupby(texts)) > 2 * len(distinct)
        is_series = coincide and (repeats or len(times) == 1)
        is_series = is_series or (repeats and alternate and len(distinct) > 1)
        if is_series and (not _SOFTWARE.search(name) or (len(times) <= len(texts) / 2 and coincide)):
            self.parameters[name] = texts
        elif repeats or _SOFTWARE.search(name):
            self.environment[name] = texts

    def _likely_typos(self) -> Iterator[Caveat]:
        named = [self.field(meaning) for meaning in ("kernel", "resource", "file_system", "metric")]
        for texts in [*named, *self.parameters.values()]:
            first: dict[str, str] = {}
            for text in dict.fromkeys(texts):
                if (other := first.setdefault(headers.key(text).replace("_", ""), text)) != text:
                    message = f'{self.name}: "{shorten(other)}" and "{shorten(text)}" are kept apart.'
                    yield Caveat("names_alike", message, "If they are the same, spell them alike.")
                    break


def texts_of(labels: Labels) -> list[str]:
    names = [unguarded(str(name)) for name in labels.names]
    return [names[code] for code in labels.codes.tolist()]


def _heading(column: Column) -> str:
    return column.key or f"column_{column.index + 1}"

"""Turns the rows of a table into runs."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.runs import Entry, Metric, Run, Status, Subject
from longpole._base.samples import Labels
from longpole._base.tables import unguarded
from longpole._formats import cells, headers
from longpole._formats.arrays import ArrayTable
from longpole._formats.outputs.options import ReadOptions
from longpole._formats.outputs.result import Reading
from longpole._formats.outputs.tables.columns import Plan, plan_columns
from longpole._formats.outputs.tables.dates import read_dates
from longpole._formats.outputs.tables.values import MetricReader
from longpole._formats.outputs.zones import chosen_zone, in_zone
from longpole._formats.table import Column, Numbers, Table, counted, listing, shorten

TABLE = "table"
"""The tool of a run that a table lists, and its kernel unless a column names one."""

_FAILED = re.compile(r"fail.*|error|timeout|timed out|cancell?ed.*|abort.*|crash.*|node_fail|out_of_memory")
_SUSPECT = re.compile(r"suspect|invalid|warning")


@dataclass
class _Gathered:
    """The rows of one run."""

    row: int
    subject: Subject
    metrics: dict[str, Metric] = field(default_factory=dict)


def read_table(table: Table, options: ReadOptions) -> Reading:
    return _Sheet(table, plan_columns(table, options), options).reading()


class _Sheet:
    """A loaded table."""

    def __init__(self, table: Table, plan: Plan, options: ReadOptions) -> None:
        self._name, self._options, self._zone = table.name, options, chosen_zone(options.time_zone)
        loaded = table.load(
            plan.metrics, [*plan.time, *plan.fields.values(), *plan.parameters, *plan.undecided]
        )
        self._place_of = lambda row: f"{table.name}, {loaded.place_of(row)}"
        self._numbers = dict(loaded.numbers)
        self._count = len(self._numbers[plan.metrics[0]].values)
        self._warnings = list(loaded.warnings)
        texts = {column: _texts(labels) for column, labels in loaded.labels.items()}
        self._fields = {meaning: texts[column] for meaning, column in plan.fields.items()}
        self._moments = self._read_moments([texts[column] for column in plan.time])
        self._parameters = {_heading(column): texts[column] for column in plan.parameters}
        self._environment: dict[str, list[str]] = {}
        for column in plan.undecided:
            if not cells.is_numeric(list(set(texts[column]))):
                self._place_text(_heading(column), texts[column])
            elif not options.columns:
                self._numbers[column] = _as_numbers(table.name, column, loaded.labels[column], options)

    def _field(self, meaning: str) -> Sequence[str]:
        return self._fields.setdefault(meaning, [""] * self._count)

    def _read_moments(self, parts: list[list[str]]) -> Sequence[datetime | None]:
        if not parts:
            return [None] * self._count
        joined = [
            "-".join(row) if len(row) == 3 else " ".join(row).strip() for row in zip(*parts, strict=True)
        ]
        zoned = [
            f"{text}{'' if ':' in text else ' 00:00'} {zone}" if text and zone else text
            for text, zone in zip(joined, self._field("zone"), strict=True)
        ]
        moments, warnings = read_dates(zoned, self._options.date_order, self._zone, self._place_of)
        self._warnings += warnings
        return moments

    def _place_text(self, name: str, texts: list[str]) -> None:
        """Values that run side by side tell series apart. Those that follow one another are history."""
        distinct, times = set(texts), [moment for moment in self._moments if moment]
        is_timed = len(times) == len(texts)
        together = is_timed and len(set(zip(times, texts, strict=True))) > len(set(times))
        stretches = sum(1 for _ in groupby(texts))
        repeats = len(distinct) <= len(texts) / 2
        if len(distinct) > 1 and "" not in distinct and (repeats or together):
            is_setting = re.search("version|commit|revision|release|build|kernel|firmware", name.lower())
            is_common = together and (repeats or len(set(times)) <= len(texts) / 2)
            if is_common or (repeats and not is_setting and (not times or stretches > 2 * len(distinct))):
                self._parameters[name] = texts
                return
        if repeats and "" not in distinct:
            self._environment[name] = texts

    def reading(self) -> Reading:
        reader = MetricReader(
            self._options, self._field("metric"), self._field("unit"), self._field("better"), self._place_of
        )
        entries, empty, seen = [], [], Counter[str]()
        for gathered in self._gather(reader.read(self._numbers)):
            run, row = self._run(gathered), gathered.row
            if not run.metrics and run.status != "failed":
                empty.append(self._place_of(row).removeprefix(f"{self._name}, "))
            elif not run.time and any(self._moments):
                raise InputError(
                    f"{self._place_of(row)}: the date is missing. Fill it in, or remove the line."
                )
            else:
                values = sorted((metric.name, metric.value) for metric in run.metrics)
                content = run.id or f"{self._moments[row] or len(entries)} {run.subject} {values}"
                seen[content] += 1
                entries.append(Entry(run, identity=f"{TABLE} {content} {seen[content]}"))
        if not entries:
            raise InputError(f"{self._name} has no values.")
        if empty:
            message = (
                f"{self._name}: left out {counted(len(empty), 'row')} with no value ({listing(empty, 3)})."
            )
            self._warnings.append(Caveat("empty_rows", message))
        return Reading(tuple(entries), tuple(self._warnings), reader.spellings)

    def _gather(self, columns: list[list[Metric | None]]) -> list[_Gathered]:
        """In a long table, rows of one time and subject are one run until a metric comes again."""
        is_long = any(self._field("metric"))
        runs: list[_Gathered] = []
        alike: dict[object, list[_Gathered]] = {}
        repeats = Counter[object]()
        for row, found in enumerate(zip(*columns, strict=True)):
            subject = self._subject(row)
            key = (self._field("id")[row], self._moments[row], subject) if is_long else row
            group, turn = alike.setdefault(key, []), repeats[key, self._field("metric")[row]]
            repeats[key, self._field("metric")[row]] += 1
            if turn == len(group):
                group.append(_Gathered(row, subject))
                runs.append(group[-1])
            group[turn].metrics |= {metric.name: metric for metric in found if metric}
        return runs

    def _subject(self, row: int) -> Subject:
        parameters = {name: texts[row] for name, texts in self._parameters.items() if texts[row]}
        if exported := self._field("parameters")[row]:
            try:
                parameters |= {name: str(value) for name, value in json.loads(exported).items()}
            except (ValueError, AttributeError):
                raise InputError(
                    f'{self._place_of(row)}: "{shorten(exported)}" is not a JSON object.'
                ) from None
        kernel, resource, file_system = (
            self._field(name)[row] for name in ("kernel", "resource", "file_system")
        )
        nodes, ranks = self._whole("nodes", row), self._whole("ranks", row)
        return Subject(kernel or TABLE, resource, file_system, nodes, ranks, parameters)

    def _whole(self, meaning: str, row: int) -> int | None:
        text = self._field(meaning)[row]
        if text.isdecimal() and len(text) < 12:
            return int(text)
        if text and not math.isnan(cells.number_in(text) or 0):
            raise InputError(f'{self._place_of(row)}: "{shorten(text)}" is not a number of {meaning}.')
        return None

    def _run(self, gathered: _Gathered) -> Run:
        row, moment = gathered.row, self._moments[gathered.row]
        said = self._field("status")[row].lower()
        status: Status = (
            "failed" if _FAILED.fullmatch(said) else "suspect" if _SUSPECT.fullmatch(said) else "ok"
        )
        return Run(
            tool=self._field("tool")[row] or TABLE,
            status=status,
            metrics=tuple(gathered.metrics.values()),
            subject=gathered.subject,
            time=moment and in_zone(moment, self._zone),
            cause=None if status == "ok" else self._field("cause")[row] or f"the table says {said}",
            node_list=tuple(re.findall(r"(?:[^\s,;\[]|\[[^\]]*\])+", self._field("node_list")[row])),
            environment={name: texts[row] for name, texts in self._environment.items()},
            id=self._field("id")[row] or None,
            notes=tuple(self._field("notes")[row].splitlines()),
            excluded=self._field("excluded")[row].lower() == "true",
        )


def _texts(labels: Labels) -> list[str]:
    names = [unguarded(str(name)) for name in labels.names]
    return [names[code] for code in labels.codes.tolist()]


def _heading(column: Column) -> str:
    return headers.key(column.name) or f"column_{column.index + 1}"


def _as_numbers(name: str, column: Column, labels: Labels, options: ReadOptions) -> Numbers:
    """A metric that was added to the table late."""
    table = ArrayTable.of(name, [(column.name, labels)], options.decimal)
    return table.load(table.columns, []).numbers[table.columns[0]]

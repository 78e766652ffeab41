"""Single requests and arrays in memory, as one side of a comparison."""

from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._base.samples import Floats, Samples, partition
from longpole._features.compare.measurements import SAMPLED, Evidence, Measurement, tally_of
from longpole._inputs import Data, identify, read_samples
from longpole._inputs.formats import own
from longpole._inputs.runs.files import is_named_as_table
from longpole._inputs.runs.measures import better_of, split_unit
from longpole._inputs.runs.table import TABLE
from longpole._inputs.runs.table.columns import column_uses
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.arrays import table_of
from longpole._inputs.tables.headers import Role
from longpole._inputs.tables.table import PREVIEW_ROWS, Column, Table

_OF_REQUESTS = {"op", "operation", "offset", "round", "rank", "target", "ost"}
"""A table of response times with such a column lists requests, not runs."""
_SETTINGS = ("host", "kernel", "mpi", *own.TRAITS)
REQUESTS = "(requests)"


def shape_of(path: Path, options: ReadOptions) -> str | None:
    """``REQUESTS``, or the one column of a table that says nothing else about its runs, or None."""
    if not path.is_file():
        return None  # a pipe can be read only once
    with suppress(InputError), identify.open_input(str(path), decimal=options.decimal) as file:
        if file.format is identify.TABLE:
            return _shape(file.table, options)
        is_log = file.format.tool or not (file.format.runs or identify.reporting_tool(file))
        if file.format.samples and is_log:
            return REQUESTS
    return None


def _shape(table: Table, options: ReadOptions) -> str | None:
    names, measured = {headers.key(column.name) for column in table.columns}, _measured(table)
    if len(measured) == 1 and headers.role_of(measured[0].name) is Role.DURATION and names & _OF_REQUESTS:
        return REQUESTS
    if not is_named_as_table(table.name) and len(table.columns[0].preview) < PREVIEW_ROWS:
        return None  # it may be a message that ends in a number
    uses = column_uses(table, options)
    if len(uses.metrics) > 1 or uses.undecided or uses.passed_over or set(uses.fields) - {"node_list"}:
        return None
    kinds = {column for column in table.columns if headers.role_of(column.name) is Role.KIND}
    if kinds - {*uses.metrics, *uses.parameters}:
        return None  # the reader of samples would keep rows apart by these
    return uses.metrics[0].name or str(uses.metrics[0].index + 1)


def of_requests(name: str, paths: Sequence[str], options: ReadOptions) -> Evidence:
    evidence = _read(name, dict.fromkeys(tuple(options.columns) or [None], paths), options, "request")
    if not options.unit and any(one.code == "fio_log_assumed" for one in evidence.warnings):
        # Only its name tells fio's log of latency from its log of bandwidth.
        unknown = [replace(m, name="value", unit=None, better=options.better) for m in evidence.measurements]
        return replace(
            evidence, measurements=unknown, warnings=_without(evidence.warnings, "fio_log_assumed")
        )
    times = [replace(m, better=m.better or "smaller") for m in evidence.measurements]
    return evidence if options.columns else replace(evidence, measurements=times)


def of_column(name: str, paths: Sequence[str], column: str, options: ReadOptions) -> Evidence:
    """The same as the reader of runs would give, fifty times as fast."""
    evidence = _read(name, {column: paths}, options)
    measurements = [
        replace(
            each,
            subject=replace(each.subject, kernel=TABLE),
            name="value" if column.isdecimal() else each.name,
        )
        for each in evidence.measurements
    ]
    return replace(
        evidence, measurements=measurements, warnings=_without(evidence.warnings, "negative_values")
    )


def _without(warnings: Sequence[Caveat], code: str) -> tuple[Caveat, ...]:
    return tuple(one for one in warnings if one.code != code)


def of_arrays(data: Any, options: ReadOptions) -> Evidence:
    """Each column of measured numbers is a metric."""
    data = list(data) if isinstance(data, Iterator | Set | ValuesView) else data
    table = table_of(data, options.decimal)
    measured = [column.name or str(column.index + 1) for column in _measured(table)]
    is_one = (
        own.has_columns(table.columns)
        or not measured
        or (len(table.columns) == 1 and not table.columns[0].name)
    )
    if tuple(options.columns) or is_one or not (hasattr(data, "keys") and set(measured) <= set(data.keys())):
        return _read(
            "the data",
            dict.fromkeys(tuple(options.columns) or ([None] if is_one else measured), data),
            options,
        )
    # Reading one column looks at all the others, which is slow if there are hundreds.
    labels = {name: column for name, column in data.items() if name not in measured}
    return _read("the data", {name: labels | {name: data[name]} for name in measured}, options)


def _read(
    name: str,
    columns: Mapping[str | None, Data],
    options: ReadOptions,
    noun: Literal["run", "request"] = "run",
) -> Evidence:
    measurements, tallies, warnings = [], [], list[Caveat]()
    for column, data in columns.items():
        samples = read_samples(data, column=column, unit=options.unit, decimal=options.decimal, attempts=True)
        metric, unit = split_unit(column or ("response time" if samples.kinds else "value"))
        unit = samples.unit or unit
        better = options.better or better_of(metric if column else "", unit)
        warnings += samples.warnings
        measurements += [
            Measurement(subject, metric, values, unit, better) for subject, values in _groups(samples)
        ]
        assert samples.attempts
        blank = int(samples.attempts.blank.sum())
        tallies.append(tally_of(Subject(SAMPLED), noun, samples.attempts.failed, blank=blank))
    settings = {name: value for name, value in samples.settings.items() if name in _SETTINGS}
    environments = {each.subject: settings for each in measurements}
    # All columns share their failures. The one with the most blanks speaks for them.
    tally = max(tallies, key=lambda one: one.blank)
    return Evidence(name, measurements, environments, samples.sources, tuple(warnings), [tally])


def _measured(table: Table) -> list[Column]:
    if len(table.columns) == 1:
        return list(table.columns)
    others = (Role.KIND, Role.ROUND, Role.BOOKKEEPING)
    return [c for c in table.columns if cells.is_numeric(c.preview) and headers.role_of(c.name) not in others]


def _groups(samples: Samples) -> Iterator[tuple[Subject, Floats]]:
    """The values of each kind, in time order. That of a time-out is a lower bound, and counts."""
    assert samples.attempts
    counts = ~(samples.attempts.failed | samples.attempts.blank)
    counts = counts if samples.timed_out is None else counts | samples.timed_out
    for key, rows in partition({kind: samples.labels[kind] for kind in samples.kinds}):
        order = slice(None) if samples.starts is None else np.argsort(samples.starts[rows], kind="stable")
        parameters = {name: str(label) for name, label in key.items() if label != ""}
        if len(values := samples.values[rows][order][counts[rows][order]]):
            yield Subject(SAMPLED, parameters=parameters), values

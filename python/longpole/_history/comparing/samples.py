"""Single requests and arrays in memory, as one side of a comparison."""

from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._base.samples import Floats, Samples, partition
from longpole._history.comparing.measurements import SAMPLED, Evidence, Measurement
from longpole._inputs import Data, ReadOptions, read_samples
from longpole._inputs.formats import own
from longpole._inputs.identify import TABLE, open_input, reporting_tool
from longpole._inputs.runs.measures import better_of, split_unit
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.arrays import table_of
from longpole._inputs.tables.headers import Role
from longpole._inputs.tables.table import Column, Table

_OF_REQUESTS = {"op", "operation", "offset", "round", "rank", "target", "ost"}
"""A table of response times with such a column lists requests, not runs."""
_MOST_BYTES_OF_RUNS = 256 << 10
_SETTINGS = ("host", "kernel", "mpi", *own.TRAITS)


def holds_requests(path: Path) -> bool:
    if not path.is_file():
        return False  # a pipe can be read only once
    with suppress(InputError), open_input(str(path)) as file:
        if file.format is TABLE:
            return _lists_requests(file.table, path.stat().st_size)
        return bool(file.format.samples) and not (file.format.runs or reporting_tool(file))
    return False


def _lists_requests(table: Table, size: int) -> bool:
    names, measured = {headers.key(column.name) for column in table.columns}, _measured(table)
    timed = [column for column in measured if headers.role_of(column.name) is Role.DURATION]
    return len(measured) == 1 and (size > _MOST_BYTES_OF_RUNS or bool(timed and names & _OF_REQUESTS))


def of_requests(name: str, paths: Sequence[str], options: ReadOptions) -> Evidence:
    evidence = _read(name, dict.fromkeys(options.columns or [None], paths), options)
    allowed_for = [
        replace(each, correlation_time=_correlation_time(each.values)) for each in evidence.measurements
    ]
    return replace(evidence, measurements=allowed_for)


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
    if options.columns or is_one or not (hasattr(data, "keys") and set(measured) <= set(data.keys())):
        return _read(
            "the data", dict.fromkeys(options.columns or ([None] if is_one else measured), data), options
        )
    # Reading one column looks at all the others, which is slow if there are hundreds.
    labels = {name: column for name, column in data.items() if name not in measured}
    return _read("the data", {name: labels | {name: data[name]} for name in measured}, options)


def _read(name: str, columns: Mapping[str | None, Data], options: ReadOptions) -> Evidence:
    measurements, warnings = [], list[Caveat]()
    for column, data in columns.items():
        samples = read_samples(data, column=column, unit=options.unit, decimal=options.decimal)
        metric, unit = split_unit(column or ("response time" if samples.kinds else "value"))
        unit = samples.unit or unit
        better = options.better or better_of(metric, unit)
        warnings += samples.warnings
        measurements += [
            Measurement(subject, metric, values, unit, better or "smaller", assumed=not better)
            for subject, values in _groups(samples)
        ]
    settings = {name: value for name, value in samples.settings.items() if name in _SETTINGS}
    environments = {each.subject: settings for each in measurements}
    return Evidence(name, measurements, environments, samples.sources, tuple(warnings))


def _measured(table: Table) -> list[Column]:
    if len(table.columns) == 1:
        return list(table.columns)
    others = (Role.KIND, Role.ROUND, Role.BOOKKEEPING)
    return [c for c in table.columns if cells.is_numeric(c.preview) and headers.role_of(c.name) not in others]


def _groups(samples: Samples) -> Iterator[tuple[Subject, Floats]]:
    for key, rows in partition({kind: samples.labels[kind] for kind in samples.kinds}):
        order = slice(None) if samples.starts is None else np.argsort(samples.starts[rows], kind="stable")
        parameters = {name: str(label) for name, label in key.items() if label != ""}
        yield Subject(SAMPLED, parameters=parameters), np.ascontiguousarray(samples.values[rows][order])


def _correlation_time(values: Floats) -> float:
    """Requests that follow one another meet the same load, so each says less than a run of its own would."""
    try:
        return max(1.0, float(msgspec.json.decode(_native.Sample(values).summary())["correlation_time"]))
    except _native.Unusable:
        return 1.0

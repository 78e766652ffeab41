"""The way in: recognises each input, and hands it to its format."""

import io
import os
from collections.abc import Iterator, Sequence, Set, ValuesView
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._base.units import time_unit
from longpole._base.wording import counted, listing
from longpole._inputs.formats import darshan_log, fio_log, ior_log, own, timed_write
from longpole._inputs.samples.extract import extract
from longpole._inputs.samples.plain import plain_recipe
from longpole._inputs.samples.pooling import pool
from longpole._inputs.samples.recipe import Part, Request
from longpole._inputs.source import Source, open_source
from longpole._inputs.tables import parquet
from longpole._inputs.tables.arrays import table_of
from longpole._inputs.tables.table import Table
from longpole._inputs.tables.text import Text, TextTable

Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Sequence[float] | Any
"""A path, several paths, or numbers: a list, a NumPy array, or a pandas Series or DataFrame."""


@runtime_checkable
class Stored(Protocol):
    """Runs from the store."""

    def _sample_files(self) -> Iterator[tuple[str, bytes] | Caveat]:
        """Each file's name and content, or why it is missing."""


def read_samples(
    data: Data,
    *,
    column: str | None = None,
    unit: str | None = None,
    labels: Sequence[str] = (),
    optional_labels: Sequence[str] = (),
    rounds: bool | None = False,
    decimal: str | None = None,
    attempts: bool = False,
) -> Samples:
    """The response times in ``data``. The path "-" is standard input.

    ``column`` is a name or a number from 1, and ``unit`` the unit of an input that states none.
    ``labels`` are columns that must be there, or "file"; ``optional_labels`` are loaded if they are there.
    ``rounds`` demands a column of rounds, and None takes one if it is there.
    ``attempts`` keeps the rows that failed or have no value, and says which they are.
    ``decimal`` is "." or ",". Whatever is wrong with the input raises InputError.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'--decimal is "." or ",", not "{decimal}".')
    request = Request(
        column=None if column is None else str(column),
        unit=time_unit(unit) or unit.strip() or None if unit else None,
        labels=(labels,) if isinstance(labels, str) else tuple(labels),
        optional_labels=tuple(optional_labels),
        rounds=rounds,
        decimal=decimal,
        attempts=attempts,
    )
    if isinstance(data, Iterator | Set | ValuesView):
        data = list(data)
    if isinstance(data, Stored):
        return _read_stored(data, request)
    paths = _paths_in(data)
    if paths is None:
        return _read_table(table_of(data, decimal), request).samples
    parts, empty = [], []
    for path in paths:
        with open_source(path) as source:
            # fio leaves an empty log of what it did not measure, and a wildcard picks that up.
            if not source.start and len(paths) > 1:
                empty.append(source.name)
            else:
                parts.append(read_source(source, request))
    if not parts:
        raise InputError(f"all the files are empty: {listing(empty, 5)}.")
    samples = pool(parts)
    if empty:
        warning = Caveat("empty_files", f"left out {counted(len(empty), 'empty file')}: {listing(empty, 5)}.")
        return replace(samples, warnings=(*samples.warnings, warning))
    return samples


def _read_stored(runs: Stored, request: Request) -> Samples:
    parts, warnings = [], []
    for item in runs._sample_files():
        if isinstance(item, Caveat):
            warnings.append(item)
        else:
            parts.append(read_source(Source(item[0], io.BytesIO(item[1]), None), request))
    if not parts:
        raise InputError(warnings[-1].message)
    samples = pool(parts)
    return replace(samples, warnings=(*warnings, *samples.warnings))


def _paths_in(data: Any) -> list[str] | None:
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    paths = [os.fsdecode(item) for item in items]
    seen = set()
    for path in paths:
        if (plain := os.path.normpath(path)) in seen:
            raise InputError(f"{path} is named twice, so its samples would count twice.")
        seen.add(plain)
    return paths


def read_source(source: Source, request: Request) -> Part:
    if darshan_log.recognises(source.start):
        return extract(*darshan_log.read(source, request), request)
    if parquet.recognises(source.start):
        with parquet.open_table(source, request.decimal) as table:
            return _read_table(table, request)
    text = Text(source)
    if timed_write.recognises(text.head):
        return extract(*timed_write.read(text, request), request)
    _refuse_reports(source.name, text.head)
    settings = own.read_settings(source.name, text.head)
    table = TextTable(
        text, request.decimal, column_chosen=bool(request.column or request.labels or request.optional_labels)
    )
    if fio_log.recognises(table, text.head):
        return extract(table, fio_log.recipe(table, request), request)
    return _read_table(table, request, settings)


def _read_table(table: Table, request: Request, settings: dict[str, str] | None = None) -> Part:
    if own.recognises(table) or settings is not None:
        recipe = own.recipe(table, request, settings or {})
    else:
        recipe = ior_log.recipe(table, request) or plain_recipe(table, request)
    return extract(table, recipe, request)


def _refuse_reports(name: str, head: str) -> None:
    """Files that people will try, and that hold figures about samples but no samples."""
    start = head[:4096].lstrip()
    if "MPI Coordinated Test of Parallel I/O" in start:
        raise InputError(
            f"{name} is IOR's report, which has no single requests. Run IOR with -O savePerOpDataCSV=ops."
        )
    if '"fio version"' in start or ("ioengine=" in start and "\nfio-" in start):
        raise InputError(
            f"{name} is fio's report, which has no single requests. Run fio with --write_lat_log=NAME."
        )
    if start.startswith(("{", "[{", "[\n", "[[")) or (start.startswith("[") and start.rstrip().endswith("]")):
        raise InputError(
            f"{name} looks like JSON, not a table. Save it as CSV, with one sample on each line."
        )

"""Samples from files, stored runs or arrays."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set, ValuesView
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._base.units import time_unit
from longpole._base.wording import counted, listing
from longpole._inputs.format import Input
from longpole._inputs.formats import own
from longpole._inputs.identify import open_input
from longpole._inputs.samples.extract import extract
from longpole._inputs.samples.plain import plain_schema
from longpole._inputs.samples.pooling import pool
from longpole._inputs.samples.schema import Part, Request
from longpole._inputs.tables.arrays import table_of

Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Sequence[float] | Any
"""A path, several paths, or numbers: a list, a NumPy array, or a pandas Series or DataFrame."""


@runtime_checkable
class Stored(Protocol):
    """Runs from the store."""

    def sample_files(self) -> Iterator[tuple[str, bytes] | Caveat]:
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
    clock: bool = False,
) -> Samples:
    """The response times in ``data``. The path "-" is standard input.

    ``column`` is a name or a number from 1, and ``unit`` the unit of an input that states none.
    ``labels`` are columns that must be there, or "file"; ``optional_labels`` are loaded if they are there.
    ``rounds`` demands a column of rounds, and None takes one if it is there.
    ``attempts`` keeps the rows that failed or have no value, and says which they are; with
    ``clock``, also when each was made.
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
        clock=clock,
    )
    if isinstance(data, Iterator | Set | ValuesView):
        data = list(data)
    if isinstance(data, Stored):
        return _read_files(data.sample_files(), request)
    if paths := paths_in(data):
        if twice := [path for path, count in Counter(map(os.path.normpath, paths)).items() if count > 1]:
            raise InputError(f"{twice[0]} is named twice, so its samples would count twice.")
        return _read_files([(path, None) for path in paths], request, may_be_empty=len(paths) > 1)
    table = table_of(data, decimal)
    schema = (
        own.schema(table, request, {}) if own.has_columns(table.columns) else plain_schema(table, request)
    )
    return extract(table, schema, request).samples


def _read_files(
    files: Iterable[tuple[str, bytes | None] | Caveat], request: Request, may_be_empty: bool = False
) -> Samples:
    parts, empty, warnings = [], [], []
    chosen = bool(request.column or request.labels or request.optional_labels)
    for item in files:
        if isinstance(item, Caveat):
            warnings.append(item)
            continue
        with open_input(*item, request.decimal, chosen) as file:
            # fio leaves an empty log of what it did not measure, and a wildcard picks that up.
            if may_be_empty and not file.start:
                empty.append(file.name)
            else:
                parts.append(read_part(file, request))
    if not parts:
        raise InputError(
            warnings[-1].message if warnings else f"all the files are empty: {listing(empty, 5)}."
        )
    if empty:
        message = f"left out {counted(len(empty), 'empty file')}: {listing(empty, 5)}."
        warnings.append(Caveat("empty_files", message))
    samples = pool(parts)
    return replace(samples, warnings=(*samples.warnings, *warnings))


def paths_in(data: Any) -> list[str]:
    items = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fsdecode, items)) if all(isinstance(item, str | os.PathLike) for item in items) else []


def read_part(file: Input, request: Request) -> Part:
    if not file.format.samples:
        raise file.format.refusal(file.name, "single requests")
    return extract(*file.format.samples(file, request), request)

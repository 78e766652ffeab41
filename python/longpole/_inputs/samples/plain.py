"""Any table that no tool's format explains: which column holds the samples, and which tell kinds apart."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Attempts, Samples
from longpole._base.units import SECONDS_PER
from longpole._base.wording import listing, shorten
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.headers import Role
from longpole._inputs.tables.table import Column, Loaded, Table, require_column
from longpole._native import parse_cell

_UNIX_TIME = re.compile(r"[12]\d{9}(\d{3}){0,3}(\.\d+)?")
_OPERATIONS = {"read", "write", "randread", "randwrite", "trim", "open", "close", "stat", "create", "fsync"}


def plain_schema(table: Table, request: Request) -> Schema:
    values = require_column(table, request.column) if request.column else _choose_values(table, request)
    kinds: dict[str, Column] = {}
    for column in table.columns:
        if column.role is Role.KIND or _lists_operations(column):
            name = column.key or "op"
            kinds[f"{name}_{column.index + 1}" if name in kinds else name] = column
    return Schema(values, values.unit, kinds, finish=_without_total)


def _lists_operations(column: Column) -> bool:
    return bool({cell.lower() for cell in column.preview} & _OPERATIONS)


def _choose_values(table: Table, request: Request) -> Column:
    if len(table.columns) == 1:
        return table.columns[0]
    grouped = {headers.key(name) for name in (*request.labels, *request.optional_labels)}
    roles = {column: _role(column) for column in table.columns if column.key not in grouped}
    numeric = [column for column in roles if column.is_numeric]
    # A column named like a response time is meant even if it is empty: its neighbour must not stand in.
    durations = [column for column, role in roles.items() if role is Role.DURATION]
    durations = [
        column for column in durations if column.is_numeric or not all(map(cells.is_text, column.preview))
    ] or durations
    times = [column for column in numeric if roles[column] is Role.TIME]
    named = [column for column in numeric if roles[column] is Role.VALUE]
    others = [column for column in numeric if roles[column] is None]
    clocks = [column for column in times if cells.only_rises(column.preview)]
    if durations:
        candidates = durations + [column for column in times if column not in clocks and column.unit]
    elif named:
        candidates = named + [column for column in times if column not in clocks]
    else:
        candidates = times + others if clocks or not times else times
    if len(candidates) == 1:
        return candidates[0]
    shown = candidates or [column for column in table.columns if column.is_numeric]
    if not shown:
        raise InputError(f"{table.name} has no column of numbers. Its columns are {listing(table.columns)}.")
    examples = [f"{column} ({shorten(next(iter(column.preview), ''))})" for column in shown]
    problem = (
        "several columns could hold the samples" if candidates else "no column looks like response times"
    )
    raise InputError(f"{table.name}: {problem}. Name one with --column: {listing(examples, 10)}.")


def _role(column: Column) -> Role | None:
    role = column.role
    if role is Role.TIME or (role is Role.DURATION and not column.unit):
        return role
    units = [headers.known_unit(parsed[1]) for cell in column.preview if (parsed := parse_cell(cell, None))]
    if role in (None, Role.VALUE) and any(unit in SECONDS_PER for unit in [column.unit, *units]):
        return Role.DURATION
    is_counter = cells.counts_rows(column.preview) or _is_unix_time(column)
    return Role.BOOKKEEPING if role is None and is_counter else role


def _is_unix_time(column: Column) -> bool:
    return all(map(_UNIX_TIME.fullmatch, column.preview)) and cells.only_rises(column.preview)


def _without_total(samples: Samples, loaded: Loaded) -> Samples:
    """A sum below the last row, with no word beside it, would pass for the worst straggler of all."""
    values = samples.values
    with np.errstate(over="ignore", invalid="ignore"):
        is_total = len(values) > 5 and values[-1] > 0 and abs(values[:-1].sum() / values[-1] - 1) < 1e-6
    if not is_total or values[-2] * 2 > values[-1] or samples.warnings:
        return samples
    message = f"{samples.sources[0]}: left out the last value, {values[-1]:g}, the sum of all the others."
    keep = np.arange(len(values)) < len(values) - 1
    arrays: dict[str, Any] = {
        name: one[keep] for name, one in vars(samples).items() if type(one) is np.ndarray
    }
    return replace(
        samples,
        **arrays,
        labels={name: cells.take_rows(labels, keep) for name, labels in samples.labels.items()},
        attempts=samples.attempts and Attempts(*(rows[keep] for rows in vars(samples.attempts).values())),
        warnings=(Caveat("possible_total", message, "If it is a measurement, move it up a row."),),
    )

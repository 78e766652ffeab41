"""Works out what each column of a table of runs is for, from its name and its first cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from longpole._base.errors import InputError
from longpole._base.wording import listing
from longpole._inputs.runs.measures import better_of, split_unit
from longpole._inputs.runs.options import ReadOptions
from longpole._inputs.runs.table.dates import is_date, moment_of_number
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.headers import Role
from longpole._inputs.tables.table import Column, Table, require_column

_FIELDS = {
    name: meaning
    for meaning, names in {
        "kernel": "kernel benchmark test test_name app application",
        "resource": "resource system machine cluster",
        "file_system": "file_system filesystem fs",
        "nodes": "nodes nnodes num_nodes node_count",
        "ranks": "ranks tasks ntasks num_tasks numtasks procs nprocs np processes",
        "node_list": "node_list nodelist hosts host hostname node",
        "status": "status state outcome",
        "exit_code": "exit_code exitcode exit_status exit rc return_code returncode",
        "cause": "cause",
        "notes": "notes note comment comments remark remarks description",
        "metric": "metric metric_name variable measure quantity",
        "unit": "unit units",
        "better": "better",
        "zone": "zone time_zone timezone tz",
    }.items()
    for name in names.split()
}
_EXPORTED = ("id", "parameters", "tool", "excluded")
_IDS = ("id", "run", "job", "jobid", "job_id", "run_id")
_DATE_WORDS = {"date", "datetime", "day", "timestamp", "when"}
_CLOCK_WORDS = {"time", "t", "ts", "epoch", "unix", "unixtime", "start", "started", "began", *_DATE_WORDS}
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_VERSION = re.compile(r"\d+\.\d+\.\d+.*")


@dataclass
class Plan:
    time: list[Column] = field(default_factory=list)
    """A date; or a date and a time of day; or year, month and day."""
    fields: dict[str, Column] = field(default_factory=dict)
    metrics: list[Column] = field(default_factory=list)
    parameters: list[Column] = field(default_factory=list)
    undecided: list[Column] = field(default_factory=list)
    """Text that only all the rows can explain, and columns that begin empty."""
    passed_over: list[Column] = field(default_factory=list)
    """Numbers that were not taken for results, though they might be."""


def plan_columns(table: Table, options: ReadOptions) -> Plan:
    chosen = list(dict.fromkeys(require_column(table, name) for name in options.columns))
    left = [column for column in table.columns if column not in chosen]
    plan = Plan(time=_time_columns(table, left, options.time_column))
    left = [column for column in left if column not in plan.time]
    is_export = {column.name for column in left} >= {*_EXPORTED, "metric"}
    for column in left:
        meaning = column.name if is_export and column.name in _EXPORTED else _meaning(column)
        if meaning and meaning not in plan.fields:
            plan.fields[meaning] = column
    left = [column for column in left if column not in plan.fields.values()]
    numeric = [column for column in left if _is_numeric(column) and not names_a_version(column)]
    measured = [column for column in numeric if _is_measured(column, plan, table)]
    kinds = [column for column in left if _is_kind(column)]
    plan.metrics = chosen or [column for column in measured if column not in kinds] or measured
    if not plan.metrics and not chosen and len(numeric) == 1 and not numeric[0].name:
        plan.metrics = numeric
    if "metric" in plan.fields and len(plan.metrics) > 1:
        values = [column for column in plan.metrics if headers.role_of(column.name) is Role.VALUE]
        plan.metrics = values if len(values) == 1 and not chosen else plan.metrics
    if is_export:
        plan.metrics = [require_column(table, "value")]
    if not plan.metrics:
        raise InputError(
            f"{table.name} has no column of results among {listing(table.columns)}. Name one with --column."
        )
    plan.parameters = [column for column in kinds if column not in plan.metrics]
    plan.passed_over = [
        column
        for column in numeric
        if not chosen
        and column not in (*plan.metrics, *kinds)
        and headers.key(column.name) not in _IDS
        and not (cells.counts_rows(column.preview) or _holds_moments(column))
    ]
    plan.undecided = [
        column
        for column in left
        if column not in (*numeric, *kinds, *plan.metrics)
        and (column.name or any(column.preview))
        and headers.key(column.name) not in _IDS
        and not _mostly(column, is_date)
    ]
    return plan


def names_a_version(column: Column) -> bool:
    return headers.key(column.name).endswith(("version", "commit", "revision", "release", "firmware"))


def _is_numeric(column: Column) -> bool:
    """A spreadsheet saves a share with its percent sign."""
    return cells.is_numeric([cell.removesuffix("%") for cell in column.preview])


def _meaning(column: Column) -> str | None:
    meaning = _FIELDS.get(headers.key(column.name))
    if meaning in ("nodes", "ranks"):
        return None if _mostly(column, cells.is_text) else meaning
    if meaning == "kernel" and _mostly(column, _VERSION.fullmatch):
        return None  # Linux's
    has_fractions = cells.is_numeric(column.preview) and not _mostly(column, str.isdigit)
    return None if has_fractions or (meaning == "metric" and cells.is_numeric(column.preview)) else meaning


def _mostly(column: Column, test: Callable[[str], object]) -> bool:
    filled = [cell for cell in column.preview if cell]
    return sum(bool(test(cell)) for cell in filled) > len(filled) / 2


def _is_kind(column: Column) -> bool:
    return headers.role_of(column.name) is Role.KIND and not re.search(r"/|\bper\b", column.name)


def _is_measured(column: Column, plan: Plan, table: Table) -> bool:
    """Neither an id nor a count of rows, steps or seconds that only gives the order."""
    name, unit = split_unit(column.name)
    role, has_others = headers.role_of(column.name), len(table.columns) > len(plan.time) + 1
    if _holds_moments(column):
        return False
    if not column.name or column.index == 0:
        if has_others and cells.counts_rows(column.preview):
            return False
        is_clock = not column.name or role is Role.TIME
        if has_others and is_clock and column.index == 0 and cells.only_rises(column.preview):
            return False
    return role not in (Role.BOOKKEEPING, Role.ROUND) or bool(unit or better_of(name, None))


def _holds_moments(column: Column) -> bool:
    """Numbers are dates only if the column's name, place or order says so: a billion may be nanoseconds."""
    words, role = set(headers.words(column.name)), headers.role_of(column.name)
    in_order = cells.only_rises(column.preview) or cells.only_rises(column.preview[::-1])
    if role is Role.TIME:
        could = column.index == 0 or (in_order and not column.unit)
    elif words & _CLOCK_WORDS:
        could = role is not Role.DURATION
    else:
        # A few bandwidths can be in order by chance.
        is_telling = in_order and (not column.name or len(column.preview) > 5)
        could = column.index == 0 and is_telling and not (role or better_of(column.name, column.unit))
    return could and _mostly(column, lambda cell: moment_of_number(cell, bool(words & _DATE_WORDS)))


def _time_columns(table: Table, columns: list[Column], chosen: str | None) -> list[Column]:
    if chosen:
        dates = [require_column(table, chosen)]
    else:
        dates = [column for column in columns if _mostly(column, is_date)]
        dates += [column for column in columns if len(table.columns) > 1 and _holds_moments(column)]
        dates += [
            column
            for column in columns
            if headers.key(column.name) in _DATE_WORDS - {"day"} and _mostly(column, cells.is_text)
        ]
        dates.sort(key=lambda column: not set(headers.words(column.name)) & _CLOCK_WORDS)
    if not dates:
        named = {headers.key(column.name): column for column in columns}
        parts = [named[part] for part in ("year", "month", "day") if part in named]
        return parts if len(parts) == 3 else []
    after = [
        column
        for column in columns
        if column.index == dates[0].index + 1 or headers.key(column.name) == "time"
    ]
    has_clock = any(":" in cell for cell in dates[0].preview)
    return [
        dates[0],
        *[column for column in after if not has_clock and _mostly(column, _CLOCK.fullmatch)][:1],
    ]

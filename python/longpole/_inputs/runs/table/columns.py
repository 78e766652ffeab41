"""Works out what each column of a table of runs is for, from its name and its first cells."""

import re
from dataclasses import dataclass
from itertools import filterfalse

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.wording import listing
from longpole._inputs.runs.measures import better_of, split_unit
from longpole._inputs.runs.table.dates import is_date, moment_of_number
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.headers import Role
from longpole._inputs.tables.table import Column, Table, require_column, unit_column

_FIELDS = headers.by_word(
    {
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
        "unit": "unit units uom",
        "better": "better",
        "zone": "zone time_zone timezone tz",
    }
)
_EXPORTED = ("id", "parameters", "tool", "excluded")
_IDS = ("id", "run", "job", "jobid", "job_id", "run_id")
_DATE_WORDS = {"date", "datetime", "day", "timestamp", "when"}
_CLOCK_WORDS = {"time", "t", "ts", "epoch", "unix", "unixtime", "start", "started", "began", *_DATE_WORDS}


@dataclass(frozen=True)
class ColumnUses:
    time: list[Column]
    """A date; or a date and a time of day; or year, month and day."""
    fields: dict[str, Column]
    metrics: list[Column]
    units: dict[Column, Column]
    """For a metric, the column that holds its unit."""
    parameters: list[Column]
    undecided: list[Column]
    """Text that only all the rows can explain, and columns that begin empty."""
    passed_over: list[Column]
    """Numbers that were not taken for results, though they might be."""


def column_uses(table: Table, options: ReadOptions) -> ColumnUses:
    chosen = list(dict.fromkeys(require_column(table, name) for name in options.columns))
    time = _time_columns(table, [one for one in table.columns if one not in chosen], options.time_column)
    left = [column for column in table.columns if column not in (*chosen, *time)]
    is_export = {column.name for column in left} >= {*_EXPORTED, "metric"}
    meanings = {one: one.name if is_export and one.name in _EXPORTED else _meaning(one) for one in left}
    fields = {meaning: column for column, meaning in reversed(meanings.items()) if meaning}
    left = [column for column in left if column not in fields.values()]
    numeric = [column for column in left if _is_numeric(column) and not names_a_version(column)]
    kinds = [one for one in left if one.role is Role.KIND and not re.search(r"/|\bper\b", one.name)]
    measured = [column for column in numeric if _is_measured(column, len(table.columns) > len(time) + 1)]
    metrics = [column for column in measured if column not in kinds] or measured
    values = [column for column in metrics if column.role is Role.VALUE and "metric" in fields]
    lone = numeric if len(numeric) == 1 and not numeric[0].name else []
    metrics = chosen or (values if len(values) == 1 else metrics) or lone
    if not (metrics := [require_column(table, "value")] if is_export else metrics):
        raise InputError(
            f"{table.name} has no column of results among {listing(table.columns)}. Name one with --column."
        )
    units = {column: found for column in metrics if (found := _unit_column(table, column))}
    rest = [one for one in left if one not in (*metrics, *units.values(), *kinds) and one.key not in _IDS]
    texts = [one for one in rest if one not in numeric and (one.name or any(one.preview))]
    is_list = not texts and len(metrics[0].preview) == 1
    if not (chosen or time or metrics[0].name or is_list) and len(metrics) > (1 if texts else 3):
        raise InputError(
            f"{table.name} has neither a header nor dates, so nothing says which of its numbers are results. "
            "Add a header, or give their columns' numbers with --column."
        )
    others = [one for one in rest if one in numeric and not chosen and not cells.counts_rows(one.preview)]
    parameters = [column for column in kinds if column not in metrics]
    undecided = [column for column in texts if not column.mostly(is_date)]
    return ColumnUses(
        time, fields, metrics, units, parameters, undecided, list(filterfalse(_holds_moments, others))
    )


def _is_numeric(column: Column) -> bool:
    """A spreadsheet saves a share with its percent sign."""
    return column.is_numeric or cells.is_numeric([cell.removesuffix("%") for cell in column.preview])


def _unit_column(table: Table, column: Column) -> Column | None:
    """A unit in the title comes before one that the columns share."""
    found = unit_column(table, column)
    is_shared = found and found.role is Role.UNIT and found.index != column.index + 1
    return None if is_shared and split_unit(column.name)[1] else found


def names_a_version(column: Column) -> bool:
    return column.key.endswith(("version", "commit", "revision", "release", "firmware"))


def _meaning(column: Column) -> str | None:
    meaning = "nodes" if column.counts_hosts else _FIELDS.get(column.key)
    if meaning in ("nodes", "ranks"):
        return None if column.mostly(cells.is_text) else meaning
    if meaning == "kernel" and column.mostly(re.compile(r"\d+\.\d+\.\d").match):
        return None  # Linux's
    return None if column.is_numeric and (meaning == "metric" or not column.mostly(str.isdigit)) else meaning


def _is_measured(column: Column, has_others: bool) -> bool:
    """Neither an id nor a count of rows, steps or seconds that only gives the order."""
    is_first, (name, unit) = column.index == 0, split_unit(column.name)
    is_counter = (is_first or not column.name) and cells.counts_rows(column.preview)
    is_clock = is_first and (not column.name or column.role is Role.TIME) and cells.only_rises(column.preview)
    if _holds_moments(column) or (has_others and (is_counter or is_clock)):
        return False
    return column.role not in (Role.BOOKKEEPING, Role.ROUND) or bool(unit or better_of(name, None))


def _holds_moments(column: Column) -> bool:
    """Numbers are dates only if the column's name, place or order says so: a billion may be nanoseconds."""
    words, role = set(headers.words(column.name)), column.role
    in_order = cells.only_rises(column.preview) or cells.only_rises(column.preview[::-1])
    if role is Role.TIME:
        could = column.index == 0 or (in_order and not column.unit)
    elif words & _CLOCK_WORDS:
        could = role is not Role.DURATION
    else:
        # A few bandwidths can be in order by chance.
        is_telling = in_order and (not column.name or len(column.preview) > 5)
        could = column.index == 0 and is_telling and not (role or better_of(column.name, column.unit))
    return could and column.mostly(lambda cell: moment_of_number(cell, bool(words & _DATE_WORDS)))


def _time_columns(table: Table, columns: list[Column], chosen: str | None) -> list[Column]:
    dates = [column for column in columns if column.mostly(is_date)]
    dates += [column for column in columns if len(table.columns) > 1 and _holds_moments(column)]
    dates += [one for one in columns if one.key in _DATE_WORDS - {"day"} and one.mostly(cells.is_text)]
    dates.sort(key=lambda column: _CLOCK_WORDS.isdisjoint(headers.words(column.name)))
    if not (date := require_column(table, chosen) if chosen else next(iter(dates), None)):
        named = {column.key: column for column in columns}
        return [named["year"], named["month"], named["day"]] if {"year", "month", "day"} <= {*named} else []
    after = [column for column in columns if column.index == date.index + 1 or column.key == "time"]
    clocks = [one for one in after if one.mostly(re.compile(r"\d\d?:\d\d").match) and not one.holds_durations]
    return [date] if any(":" in cell for cell in date.preview) else [date, *clocks[:1]]

"""fio's latency logs: time, value, [maximum,] direction, block size, [offset,] [priority,] [issue time]."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Labels, Samples
from longpole._inputs.format import Format, Input
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells
from longpole._inputs.tables.table import Column, Loaded, Table, require_column

_DIRECTIONS = {0: "read", 1: "write", 2: "trim"}
# The name goes on with the job's number, and in client/server mode with the host.
_LOG_NAME = re.compile(r"(?:^|_)(lat|clat|slat|bw|iops)(?:\.\d+)?\.log", re.IGNORECASE)
_FIELD = re.compile(r"\d+|0x[0-9a-f]+")


def _log_type(name: str) -> str | None:
    found = _LOG_NAME.findall(PurePath(name).name)
    return found[-1].lower() if found else None


def _direction_column(table: Table) -> Column | None:
    """The third column, or the fourth where windows have both a mean and a maximum."""
    candidates = table.columns[2 : 4 if len(table.columns) > 5 else 3]
    return next((column for column in candidates if set(column.preview) <= {"0", "1", "2"}), None)


def _recognises(file: Input) -> bool:
    columns = [column for column in file.columns if any(column.preview)]
    if not 4 <= len(columns) <= 8 or any(column.name for column in columns):
        return False
    if not all(
        cells.is_numeric(column.preview) or all(map(_FIELD.fullmatch, column.preview)) for column in columns
    ):
        return False
    if not (direction := _direction_column(table := file.table)):
        return False
    if _log_type(table.name) or re.match(r"\d+(, \d+){3}", file.head):
        return True
    sizes = table.columns[direction.index + 1].preview
    in_sectors = all(re.fullmatch(r"[1-9]\d{2,12}", size) and int(size) % 512 == 0 for size in sizes)
    return in_sectors and all(map(str.isdigit, columns[1].preview)) and cells.only_rises(columns[0].preview)


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    table, name, log_type = file.table, file.name, _log_type(file.name)
    direction = _direction_column(table)
    assert direction
    latencies, size = table.columns[1 : direction.index], table.columns[direction.index + 1]
    if log_type in ("bw", "iops") or set(latencies[0].preview) == {"1"}:
        raise InputError(
            f"{name} is fio's log of {'bandwidth' if log_type == 'bw' else 'IOPS'}, not of latency. "
            "Use the files named *_clat.N.log or *_lat.N.log, which --write_lat_log writes."
        )
    values = require_column(table, request.column) if request.column else latencies[0]
    kinds = {"op": direction, "bytes": size}
    if values not in latencies:
        return table, Schema(values, None, kinds)
    warnings = []
    if not log_type:
        message = f"{name} was read as a latency log of fio, in nanoseconds."
        warnings.append(
            Caveat("fio_log_assumed", message, "Its bandwidth logs look the same: check which this is.")
        )
    is_windowed = set(size.preview) == {"0"}
    if is_windowed:
        del kinds["bytes"]
        message = f"{name} holds an average or maximum per time window, which hides the tail of requests."
        warnings.append(Caveat("window_averages", message, "Run fio with --log_avg_msec=0."))
    # fio 2 wrote microseconds, and never more columns than these.
    may_be_old = len(table.columns) <= 5
    return table, Schema(
        values,
        None if may_be_old and request.unit == "us" else "ns",
        kinds,
        starts=None if is_windowed else table.columns[0],
        traits={"latency": log_type or "unknown", "entries": "windows" if is_windowed else "requests"},
        warnings=tuple(warnings),
        finish=partial(_finish, may_be_old=may_be_old and not request.unit),
    )


def _finish(samples: Samples, _: Loaded, may_be_old: bool) -> Samples:
    """Names the directions, and turns the times of completion, in milliseconds, into starts."""
    labels = dict(samples.labels)
    for name in samples.kinds[:1]:
        names = tuple(
            _DIRECTIONS.get(code, code) if isinstance(code, int) else code for code in labels[name].names
        )
        labels[name] = Labels(names, labels[name].codes)
    starts = samples.starts
    if starts is not None:
        seconds = samples.values * (1e-9 if samples.unit == "ns" else 1e-6)
        # Subtracting fractions of a tick would sort each millisecond's requests by their latency.
        starts = (starts - np.floor(seconds * 1e3)) / 1e3
        # With log_unix_epoch the clock counts from 1970.
        starts -= starts.min()
        if may_be_old and np.median(seconds) < 1e-6 and seconds.sum() < starts.max() / 200:
            raise InputError(
                f"{samples.sources[0]}: read as nanoseconds, the requests fill almost none of the run. "
                "If fio 2 wrote this log, say --unit us, and otherwise --unit ns."
            )
    return replace(samples, labels=labels, starts=starts)


FORMAT = Format("fio's log", _recognises, _samples, tool="fio")

"""The CSV files of IOR, and those of mdtest that share their layout."""

import re
from collections.abc import Callable
from pathlib import PurePath

from longpole._base.results import Caveat
from longpole._inputs.format import Format, Input
from longpole._inputs.runs.table.rows import read_table
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import headers
from longpole._inputs.tables.table import Column, Table, require_column

# IOR puts the iteration in the middle of the name, and mdtest the operation.
_PER_OPERATION_NAME = re.compile(r".*-([^-]+)-(\d{5,9})\.csv(?:\.\w+)?", re.IGNORECASE)


def _has(*keys: str) -> Callable[[Input], bool]:
    return lambda file: {*keys} <= {headers.key(column.name) for column in file.columns}


def _values(table: Table, request: Request, default: str) -> tuple[Column, str | None]:
    column = require_column(table, request.column or default)
    return column, "s" if headers.key(column.name).startswith(("runtime", "latency")) else column.unit


def _operations(file: Input, request: Request) -> tuple[Table, Schema]:
    table, named = file.table, _PER_OPERATION_NAME.fullmatch(PurePath(file.name).name)
    traits = {"entries": "requests"}
    if named and not named[1].isdigit():
        traits["op"] = named[1]
    return table, Schema(
        *_values(table, request, "runtime"),
        starts=require_column(table, "time"),
        constants={"rank": int(named[2])} if named else {},
        traits=traits,
    )


def _ranks(file: Input, request: Request) -> tuple[Table, Schema]:
    kinds = {"access": require_column(file.table, "access")}
    return file.table, Schema(*_values(file.table, request, "runtime"), kinds, traits={"entries": "ranks"})


def _phases(file: Input, request: Request) -> tuple[Table, Schema]:
    columns = {headers.key(column.name): column for column in file.columns}
    kinds = {key: columns[key] for key in columns if key.startswith(("access", "block", "xfer", "num"))}
    message = f"{file.name} is IOR's summary: each sample is a whole phase, not a request."
    warning = Caveat("phases_not_requests", message, "For requests, run IOR with -O savePerOpDataCSV=ops.")
    values = _values(file.table, request, "total_s")
    return file.table, Schema(*values, kinds, traits={"entries": "phases"}, warnings=(warning,))


OPERATIONS = Format(
    "IOR's log of operations", _has("time", "runtime", "tp"), _operations, tool="ior", beside_report=True
)
RANKS = Format(
    "IOR's table of ranks",
    _has("access", "rank", "runtime", "runtime_with_openclose"),
    _ranks,
    tool="ior",
    beside_report=True,
)
# With a column of dates added, it is no report but a table of many runs.
SUMMARY = Format(
    "IOR's summary",
    lambda file: _has("access", "total_s", "iter")(file) and "MPI Coordinated Test" not in file.head,
    _phases,
    runs=lambda file, options: read_table(file.table, options),
)

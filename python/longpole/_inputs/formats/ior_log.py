"""The CSV files of IOR, and those of mdtest that share their layout."""

import re
from pathlib import PurePath

from longpole._base.results import Caveat
from longpole._inputs.samples.recipe import Recipe, Request
from longpole._inputs.tables import headers
from longpole._inputs.tables.table import Column, Table, require_column

# IOR puts the iteration in the middle of the name, and mdtest the operation.
_PER_OPERATION_NAME = re.compile(r".*-([^-]+)-(\d{5,9})\.csv(?:\.gz)?", re.IGNORECASE)


def recipe(table: Table, request: Request) -> Recipe | None:
    columns = {headers.key(column.name): column for column in table.columns}

    def values(default: str) -> tuple[Column, str | None]:
        column = require_column(table, request.column) if request.column else columns[default]
        return column, "s" if headers.key(column.name).startswith(("runtime", "latency")) else column.unit

    if {"time", "runtime", "tp"} <= columns.keys():
        return _per_operation(table, *values("runtime"), columns["time"])
    if {"access", "rank", "runtime", "runtime_with_openclose"} <= columns.keys():
        return Recipe(*values("runtime"), {"access": columns["access"]}, traits={"entries": "ranks"})
    if {"access", "total_s", "iter"} <= columns.keys():
        kinds = {
            key: column
            for key, column in columns.items()
            if key.startswith(("access", "block", "xfer", "num"))
        }
        message = f"{table.name} is IOR's summary: each sample is a whole phase, not a request."
        warning = Caveat(
            "phases_not_requests", message, "For requests, run IOR with -O savePerOpDataCSV=ops."
        )
        return Recipe(*values("total_s"), kinds, traits={"entries": "phases"}, warnings=(warning,))
    return None


def _per_operation(table: Table, values: Column, unit: str | None, starts: Column) -> Recipe:
    named = _PER_OPERATION_NAME.fullmatch(PurePath(table.name).name)
    traits = {"entries": "requests"}
    if named and not named[1].isdigit():
        traits["op"] = named[1]
    constants = {"rank": int(named[2])} if named else {}
    return Recipe(values, unit, starts=starts, constants=constants, traits=traits)

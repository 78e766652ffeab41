"""mdtest's --saveRankPerformanceDetails: a row for all, then a shorter one for each rank and iteration."""

import re

import numpy as np

from longpole._base.errors import InputError
from longpole._base.samples import Labels
from longpole._inputs.format import Format, Input, table_in
from longpole._inputs.runs.printout import slug
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells
from longpole._inputs.tables.arrays import ArrayTable
from longpole._inputs.tables.table import Table, require_column

_HEADING = re.compile(r'^"?rank *"?([,;\t]) *"? *items *"?\1 *"? *rate.*', re.IGNORECASE | re.MULTILINE)


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    table, traits = _ranks_alone(file), {"entries": "ranks"}
    if request.column:
        values = require_column(table, request.column)
        unit = {"time": "s", "rate": "op/s"}.get(values.name[:4].lower())
        return table, Schema(values, unit, traits=traits)
    phases = [column for column in table.columns if column.name[:4].lower() == "time" and any(column.preview)]
    if not phases:
        raise InputError(f"{file.name} has no rank's time for any phase.")
    loaded = table.load(phases, table.columns[:1])
    ranks = loaded.labels[table.columns[0]]
    ops = np.repeat(np.arange(len(phases)), len(ranks.codes))
    stacked = ArrayTable.of(
        file.name,
        [
            ("seconds", np.concatenate([loaded.numbers[phase].values for phase in phases])),
            ("op", cells.make_labels([slug(phase.name[5:]) for phase in phases], ops)),
            ("rank", Labels(ranks.names, np.tile(ranks.codes, len(phases)))),
        ],
    )
    return stacked, Schema(stacked.columns[0], "s", {"op": stacked.columns[1]}, traits=traits)


def _ranks_alone(file: Input) -> Table:
    found = _HEADING.search(file.text)
    assert found
    heading, separator, lines = found[0], found[1], file.text[found.end() :].split("\n")
    if file.ends_mid_line and not re.search(rf"e[-+]\d\d\"?$|{separator}$", lines[-1], re.I):
        lines = lines[:-1]
    width = heading.count(separator)
    rows = [line + separator * (width - line.count(separator)) for line in lines if re.match(r'"?\d', line)]
    return table_in(file.name, "\n".join([heading, *rows, ""]))


FORMAT = Format(
    "mdtest's table of ranks",
    lambda file: _HEADING.search(file.head[:4096]),
    _samples,
    tool="mdtest",
    beside_report=True,
)

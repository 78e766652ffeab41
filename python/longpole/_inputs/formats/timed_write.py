"""The output of timed_write, the probe of the GEV paper: one "write complete:" line per run."""

import re
from array import array

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted, shorten
from longpole._inputs.format import Format, Input
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.source import check_length
from longpole._inputs.tables.arrays import ArrayTable
from longpole._inputs.tables.table import Table, require_column

_PHASES = ("calloc", "open", "write", "close", "free", "total")
# Copies of the program differ in their spaces.
_COMPLETE = re.compile(r"write\s*complete\s*:")
_TIMES = re.compile("".join(rf"\s*{phase}\s*(\d+\.\d+)" for phase in _PHASES))
_SIZE = re.compile(r"for\s*write\s*of\s*(\d{1,18})\s*bytes")
_FAILURE = re.compile(r"can.t\s*(?:allocate|open|write|close)")


def _recognises(file: Input) -> bool:
    return "calloc" in file.head and bool(_COMPLETE.search(file.head))


def _samples(source: Input, request: Request) -> tuple[Table, Schema]:
    rows, size, failures, number = array("d"), np.nan, 0, 0
    for block in source.lines():
        lines = block.decode(errors="replace").split("\n")[:-1]
        for at, line in enumerate(lines, 1):
            if complete := _COMPLETE.search(line):
                if times := _TIMES.match(line, complete.end()):
                    rows.extend([*map(float, times.groups()), size])
                elif source.ends_mid_line and at == len(lines):
                    source.warn_cut_short()
                else:
                    raise InputError(
                        f'{source.name}, line {number + at}: "{shorten(line)}" lacks a time '
                        f"for one of {', '.join(_PHASES)}. Correct or remove the line."
                    )
            elif announced := _SIZE.search(line):
                size = float(announced[1])
            elif _FAILURE.search(line):
                failures += 1
        number += len(lines)
        check_length(source.name, number)

    columns = np.array(rows).reshape(-1, len(_PHASES) + 1).T
    table = ArrayTable.of(source.name, list(zip([*_PHASES, "bytes"], columns, strict=True)))
    warnings = list(source.warnings)
    if failures:
        warnings.append(
            Caveat("failed_requests", f"{source.name}: left out {counted(failures, 'failed run')}.")
        )
    values = require_column(table, request.column or "write")
    unit = "s" if values.name in _PHASES else None
    return table, Schema(values, unit, {"bytes": table.columns[-1]}, warnings=tuple(warnings))


FORMAT = Format("the output of timed_write", _recognises, _samples, tool="samples")

"""The one way in: opens a file and says what it is."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from longpole._base.errors import InputError
from longpole._inputs.format import Format, Input
from longpole._inputs.formats import FORMATS
from longpole._inputs.runs.parsing import find_runs
from longpole._inputs.runs.table.rows import read_table
from longpole._inputs.samples.plain import plain_schema
from longpole._inputs.tables.table import PREVIEW_ROWS

TABLE = Format(
    "a table",
    lambda file: file.columns,
    samples=lambda file, request: (file.table, plain_schema(file.table, request)),
    runs=lambda file, options: read_table(file.table, options),
)
"""Whatever no other format claims. If it is no table either, reading it says why."""

_JSON = re.compile(r'\s*(?:\{|\[\s*[{\["]|\[\n|\[[^\]]*\]\s*$)')
_OTHER_JSON = Format(
    "JSON", lambda file: _JSON.match(file.head[:4096]), advice="Save it as a table, such as CSV."
)
_REPORT_CHARACTERS = 32 << 10
_HOW_TO_LOG = {
    "ior": "Run IOR with -O savePerOpDataCSV=ops.",
    "mdtest": "Run mdtest with --savePerOpDataCSV=ops.",
    "fio": "Run fio with --write_lat_log=NAME.",
}


@contextmanager
def open_input(
    path: str, content: bytes | None = None, decimal: str | None = None, column_chosen: bool = False
) -> Iterator[Input]:
    """The path "-" is standard input. With ``content``, the path is only a name."""
    with ExitStack() as stack:
        if content is not None:
            file = Input(path, io.BytesIO(content))
        elif path != "-":
            stream = stack.enter_context(_open(path))
            file = Input(path, stream, Path(path).resolve() if Path(path).is_file() else None)
        elif sys.stdin:
            file = Input("standard input", sys.stdin.buffer)
        else:
            raise InputError("standard input is closed.")
        with file:
            file.decimal, file.column_chosen = decimal, column_chosen
            file.format = _identify(file)
            yield file


def _open(path: str) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except IsADirectoryError:
        advice = "Name the files in it. For a trace, first run: longpole show TRACE --samples FILE.csv"
        raise InputError(f'"{path}" is a folder. {advice}') from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}.") from error


def _identify(file: Input) -> Format:
    if known := next((each for each in FORMATS if each.recognises(file)), None):
        return known
    if (tool := reporting_tool(file)) and not is_picked_from(file):
        advice = _HOW_TO_LOG.get(tool, "Give it to import, compare or watch.")
        return Format(f"{'IOR' if tool == 'ior' else tool}'s report", reporting_tool, advice=advice)
    return _OTHER_JSON if _OTHER_JSON.recognises(file) else TABLE


def is_picked_from(file: Input) -> bool:
    """Whether the user names a column of a report that is also a regular table."""
    return file.column_chosen and reporting_tool(file) in ("elbencho", "reframe") and bool(file.columns)


def reporting_tool(file: Input) -> str | None:
    """The benchmark whose report stands near the start."""
    # Reports that are nothing but rows have more columns, and the search takes as long as a million rows.
    is_long = 0 < len(file.columns) < 7 and len(file.columns[0].preview) >= PREVIEW_ROWS - 1
    if is_long and "#" not in file.head[:4096]:
        return None
    return next((found.tool for found in find_runs(file.head[:_REPORT_CHARACTERS])), None)

"""IOR's report as CSV, also after a spreadsheet has saved it. It has no time, no API and no end."""

from collections.abc import Iterator

from longpole._base.errors import InputError
from longpole._inputs.format import table_in
from longpole._inputs.formats import ior
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import size_name
from longpole._inputs.runs.printout import Printout, number, whole
from longpole._inputs.tables import headers
from longpole._inputs.tables.table import require_column

# With a column of dates added, it is a table of many runs.
_HEADING = r"(?i:(?=.*access)(?!.*(?:date|time))(?=.*num ?tasks).*bw ?\WMi ?B/s).*"
# Other programs' messages may stand between the rows.
_ROW = r'(?:(?i:"? ?(?:write|read)\b\W{0,4}[,;]).*|(?:[^\n,;]*[,;]){9}.*|(?:\S+ )(?:[\d.,]+ ){8}.*)'
_KEYS = {
    "bwmibs": "bwMiB",
    "iops": "iops",
    "latency": "latency",
    "opens": "openTime",
    "wrrds": "wrRdTime",
    "closes": "closeTime",
    "totals": "totalTime",
    "xferkib": "transfer",
    "blockkib": "block",
    "numtasks": "ranks",
}


def _read(printout: Printout) -> Iterator[Draft]:
    try:
        rows = _rows(printout)
    except InputError as error:
        yield Draft(failure=printout.abort_line("ERROR.*") or str(error))
        return
    tests: dict[tuple[str | None, ...], ior.Test] = {}
    for row in rows:
        tests.setdefault((row.get("transfer"), row.get("block"), row.get("ranks")), ior.Test()).rows.append(
            row
        )
    for (transfer, block, ranks), test in tests.items():
        draft = Draft(ranks=whole(ranks), failure=printout.abort_line("ERROR.*"))
        draft.describe(transfer_size=_size(transfer), block_size=_size(block))
        ior.add_results(draft, test)
        if any(
            row["access"] not in ("write", "read") or number(row.get("bwMiB")) is None for row in test.rows
        ):
            draft.doubt = "a row is neither a write nor a read, or has no bandwidth"
        draft.doubt = draft.doubt or ior.contradiction(test)
        yield draft


def _rows(printout: Printout) -> list[ior.Row]:
    lines = printout.all(f"({_HEADING}|{_ROW})")
    table = table_in("the report", "\n".join(lines) + "\n")
    access = require_column(table, "access")
    keys = {
        column: key
        for column in table.columns
        if (key := _KEYS.get(headers.key(column.name).replace("_", "")))
    }
    loaded = table.load(list(keys), [access])
    labels = loaded.labels[access]
    return [
        {"access": str(labels.names[code]).lower()}
        | {key: str(loaded.numbers[column].values[row]) for column, key in keys.items()}
        for row, code in enumerate(labels.codes)
    ]


def _size(kibibytes: str | None) -> str | None:
    count = number(kibibytes)
    return size_name(round(count * 1024)) if count else None


READER = Reader("ior", _read, begin=_HEADING, end=_ROW)

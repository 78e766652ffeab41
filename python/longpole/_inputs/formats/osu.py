"""The OSU Micro-Benchmarks. They print no date, no number of ranks and no end."""

import re
from collections.abc import Iterator

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import size_name
from longpole._inputs.runs.printout import Printout, slug

_BANNER = r"# OSU (.+?) Test(?: v(\S+))?$"
_HEADING = r"# (?:Size\b|Avg Latency|Overall ?\()"
_COLUMN = re.compile(r"Size|Iterations|Validation|MB/s|Messages/s|(\w[\w. ]*?) ?\(([^)]+)\)")
_NAMES = {
    "avg_latency": "latency",
    "bi_bandwidth": "bandwidth",
    "max_latency": "latency_max",
    "overall": "latency",
    "pure_comm": "communication_time",
    **{f"p{level}_tail_lat": f"latency_p{level}" for level in (50, 90, 95, 99)},
    **{name: name for name in ("latency", "bandwidth", "overlap")},
}
_BARE_COLUMNS = {"MB/s": ("bandwidth", "MB/s"), "Messages/s": ("message_rate", "op/s")}


def _read(printout: Printout) -> Iterator[Draft]:
    draft = Draft(version=printout.first(r"# OSU .* Test v(\S+)"))
    datatypes = printout.all(r"# Datatype: MPI_(\w+)")
    draft.describe(
        test=slug(printout.first(_BANNER) or "").removeprefix("mpi_"),
        pairs=printout.first(r"#? ?\[ pairs: (\d+)"),
        buffers="".join(re.findall(r"Buffer on \w+ \((\w+)\)", printout.text)[:2]),
        synchronization=printout.first("# Synchronization: (.*)"),
    )
    is_cut = False
    for position, table in enumerate(printout.sections(_HEADING)):
        prefix = f"{datatypes[position].lower()}_" if 0 < position < len(datatypes) else ""
        is_cut = _add_table(draft, prefix, table)
    if is_cut or not draft.metrics or printout.abort_line():
        draft.failure = printout.why_unfinished()
    elif printout.match(r"\d.* Fail$|DATA VALIDATION ERROR"):
        draft.doubt = "the data failed validation"
    yield draft


def _add_table(draft: Draft, prefix: str, table: Printout) -> bool:
    """Returns whether the table ends within a row."""
    heading, _, body = table.text.partition("\n")
    columns = list(_COLUMN.finditer(heading))
    is_cut = False
    for line in body.split("\n"):
        if not re.fullmatch(r"\d[\d. ]*(?:Pass|Fail)?", line):
            continue
        cells = line.split()
        is_cut = len(cells) < len(columns) or any(
            column[2] and not re.search(r"\.\d\d", cell) for column, cell in zip(columns, cells, strict=False)
        )
        if is_cut or len(cells) > len(columns):
            continue
        size = f"_{size_name(int(cells[0]))}" if columns[0][0] == "Size" and cells[0].isdigit() else ""
        for column, cell in zip(columns, cells, strict=True):
            name, unit = _BARE_COLUMNS.get(column[0]) or (_NAMES.get(slug(column[1] or "")), column[2])
            if name:
                draft.add(prefix + name + size, cell, unit, "larger" if name == "overlap" else None)
    return is_cut


READER = Reader("osu", _read, begin=_BANNER, end=r"\d[\d. ]*\.\d\d")

"""The Intel MPI Benchmarks, from version 3 on."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import size_name
from longpole._inputs.runs.printout import Printout, clock, number, quote, slug

_BANNER = r"# Intel ?\(R\) MPI Benchmarks?(?: Suite)? V?(.*?),? (\S+) part"
_END = "# All processes entering MPI_Finalize"
_TIMES = ("t_avg[usec]", "t[usec]", "t_ovrl[usec]")


@dataclass(frozen=True)
class _Table:
    benchmark: str
    mode: str
    ranks: int
    rows: list[dict[str, float]]


def _read(printout: Printout) -> Iterator[Draft]:
    sections = printout.sections("# Benchmarking ")
    tables = [_table(section) for section in sections]
    banner = printout.match(_BANNER)
    draft = Draft(version=banner and banner[1], began=clock(printout.first("# Date : (.*)")))
    if tables:
        draft.ranks = tables[0].ranks + (sections[0].count(r"# \( (\d+) additional process") or 0) or None
    draft.describe(
        part=banner and banner[2], multi=bool(printout.match(r"# (?:\(Multi-\)|Benchmarking Multi-)"))
    )
    draft.note(linux=printout.first("# Release : (.*)"))
    megabyte = _megabyte(tables, draft.version or "")
    for table in tables:
        most = max(other.ranks for other in tables if other.benchmark == table.benchmark)
        fewer = f"{table.ranks}ranks" if table.ranks < most else ""
        _add_table(draft, "_".join(filter(None, (table.benchmark, table.mode, fewer))), table, megabyte)
    if not printout.match(_END) and (printout.abort_line() or not _is_whole(printout, tables)):
        draft.failure = printout.why_unfinished()
    elif wrong := [table.benchmark for table in tables if any(row.get("defects") for row in table.rows)]:
        draft.doubt = f"{wrong[0]} delivered wrong data"
    elif skipped := printout.match(r"\d+ .*(?:time-out|out-of-mem|int-overflow).*"):
        draft.doubt = f"it left out the larger messages: {quote(skipped[0])}"
    elif odd := [table.benchmark for table in tables if any(map(_is_out_of_range, table.rows))]:
        draft.doubt = f"an average time of {odd[0]} is outside its own minimum and maximum"
    yield draft


def _is_out_of_range(row: dict[str, float]) -> bool:
    least, mean, most = (row.get(f"t_{name}[usec]") for name in ("min", "avg", "max"))
    return bool(least and mean and most and not least - 0.011 < mean < most + 0.011)


def _table(section: Printout) -> _Table:
    keys = (section.first(r"(.*#repetitions.*)") or "").split()
    rows = []
    for line in section.all(r"(\d+(?: [\d.]+)+)$"):
        values = [value for cell in line.split() if (value := number(cell)) is not None]
        if len(values) == len(keys) and re.search(r"\.\d\d$" if "Msg/sec" not in keys else "", line):
            rows.append(dict(zip(keys, values, strict=True)))
    groups = section.match(r"# \( (\d+) groups of (\d+) process")
    return _Table(
        benchmark=slug(section.first(r"# Benchmarking (?:Multi-)?(.*)") or ""),
        mode=slug(section.first("# MODE: (.*)") or ""),
        ranks=int(groups[1]) * int(groups[2]) if groups else section.count(r"# #processes = (\d+)") or 0,
        rows=rows,
    )


def _add_table(draft: Draft, name: str, table: _Table, megabyte: str) -> None:
    """The best values leave out empty messages, for which most collectives do nothing."""
    times = {row.get("#bytes"): row[key] for row in table.rows for key in _TIMES if key in row}
    bandwidths = {row["#bytes"]: row["Mbytes/sec"] for row in table.rows if row.get("Mbytes/sec")}
    draft.add(f"{name}_min_time", min((time for size, time in times.items() if size), default=None), "us")
    draft.add(f"{name}_max_bandwidth", max(bandwidths.values(), default=None), megabyte)
    for size, time in times.items():
        draft.add(f"{name}_time" if size is None else f"{name}_time_{size_name(int(size))}", time, "us")
    for size, bandwidth in bandwidths.items():
        draft.add(f"{name}_bandwidth_{size_name(int(size))}", bandwidth, megabyte)
    for row in (row for row in table.rows if "#bytes" in row):
        size_label = size_name(int(row["#bytes"]))
        draft.add(f"{name}_message_rate_{size_label}", row.get("Msg/sec"), "op/s")
        draft.add(f"{name}_overlap_{size_label}", row.get("overlap[%]"), "%", "larger")


def _megabyte(tables: list[_Table], version: str) -> str:
    """Old versions mean 2^20 bytes by Mbytes. A row moves 1, 2 or 4 times its size, and so tells."""
    for row in (table.rows[-1] for table in tables if table.rows):
        time = row.get("t_max[usec]") or row.get("t[usec]") or 0
        if time > 1 and row.get("#bytes") and row.get("Mbytes/sec", 0) > 1:
            doublings = math.log2(row["Mbytes/sec"] * time / row["#bytes"])
            for unit, size in (("MB/s", 1e6), ("MiB/s", 2**20)):
                if abs(math.remainder(doublings + math.log2(size / 1e6), 1)) < 0.02:
                    return unit
    return "MiB/s" if re.match(r"[234]\.", version) else "MB/s"


def _is_whole(printout: Printout, tables: list[_Table]) -> bool:
    """Without the last line: whether the last benchmark of the list got to the largest message."""
    listed = printout.first(r"# List of Benchmarks to run:\s*((?:# \S+\n)+)")
    if not listed or not tables or not tables[-1].rows:
        return False
    last = tables[-1]
    largest = printout.count(r"# Maximum (?:message length|io portion) in bytes: (\d+)")
    is_last = slug(listed.split()[-1]).removeprefix("multi_") == last.benchmark
    return is_last and last.rows[-1].get("#bytes", largest) == largest


READER = Reader("imb", _read, begin=_BANNER, end=rf"{_END}|\d+ \d+ \d+\.\d", sign=r"#bytes #repetitions")

"""The NCCL tests and AMD's RCCL tests, from version 2 on. Only new ones print their name."""

import math
import re
from collections.abc import Iterator
from statistics import fmean

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import size_name
from longpole._inputs.runs.printout import Printout, number, quote

_SETTINGS = r"# nThreads?:? \d+ nGpus:? \d+ "
_BEGIN = rf"(?:# [nr]ccl-tests version.*\n)?(?:# Collective test starting.*\n)?{_SETTINGS}"
_HEADING = r"# size count type (?:.* )?(?:cpu)?time algbw busbw"
_AVERAGE = r"# Avg bus bandwidth ?: (\S+)"
_ERROR = r".*Test (?:NCCL|CUDA|HIP) failure.*|.*Test timeout.*|# error: .*"
# With NCCL_DEBUG, the library's lines land in the middle of the rows.
_DEBUG = re.compile(r"[A-Za-z][\w.-]*:\d+:\d+ \[\d+\] (?:\S+ )?NCCL (?:INFO|WARN).*\n")
_PLACES = ("", "in_place_")

Row = dict[str, str]


def _read(printout: Printout) -> Iterator[Draft]:
    hosts = printout.all(r"# Rank \d+ .*? on (\S+) device")
    draft = Draft(
        version=printout.first(r"# [nr]ccl-tests version (\S+)"),
        nodes=len(set(hosts)) or None,
        ranks=max(len(hosts), printout.count(r"# nThread.*? nGpus:? (\d+)") or 0) or None,
        hosts=hosts,
    )
    draft.note(
        nccl=printout.first(r"(?:.* INFO )?[NR]CCL version:? (\S+)") or printout.first(r".*library=(\d+)"),
        gpu=printout.first(r"# Rank .*\] (.+)"),
    )
    rows = _rows(printout)
    name = printout.first(r"# Collective test starting: (\w+?)(?:_perf\w*)?$")
    draft.describe(test=name or _collective(rows), graph=printout.count(r"# nThread.* graph: (\d+)"))
    kinds = list(dict.fromkeys(map(_kind, rows)))
    draft.describe(data=len(kinds) == 1 and kinds[0])
    for kind in kinds:
        _add_rows(draft, f"{kind}_" if kinds[1:] else "", [row for row in rows if _kind(row) == kind])
    draft.add("mean_bus_bandwidth", average := printout.first(_AVERAGE + r"(?: \w+)?\n#"), "GB/s")
    if not (average or printout.match(_AVERAGE)) or not rows:
        draft.failure = printout.why_unfinished(_ERROR)
    elif flagged := printout.match("# (?:Out of bounds values|Avg bus bandwidth).*FAILED"):
        draft.doubt = quote(flagged[0])
    else:
        draft.doubt = next(filter(None, map(_flaw, rows)), None)
    yield draft


def _rows(printout: Printout) -> list[Row]:
    """By the heading. A column that comes again is that of the call in place."""
    if not (heading := printout.first(f"({_HEADING}.*)")):
        return []
    keys: list[str] = []
    for key in heading.replace("cputime", "time").split()[1:]:
        keys.append(f"in_place_{key}" if key in keys else key)
    table = Printout(_DEBUG.sub(" ", printout.text).replace("\n ", "\n"))
    lines = (line.split() for line in table.all(r"(\d+ +\d+ +[a-z].*)"))
    rows = []
    for cells in lines:
        if "redop" in keys and number(cells[3] if cells[3:] else "") is not None:
            cells.insert(3, "none")  # some versions leave it blank
        if len(cells) >= len(keys):
            rows.append(dict(zip(keys, cells, strict=False)))
    return rows


def _kind(row: Row) -> str:
    return "_".join(word for word in (row["type"], row.get("redop", "none")) if word != "none")


def _collective(rows: list[Row]) -> str | None:
    """The columns tell most of them apart. alltoall and sendrecv do not check their call in place."""
    if not rows:
        return None
    row = rows[-1]
    reduces, has_root = row.get("redop", "none") != "none", row.get("root", "-1") != "-1"
    is_split = (number(row["size"]) or 0) > (number(row["count"]) or 0) * _bytes_of(row["type"])
    checks = (row.get(f"{place}#wrong") or row.get(f"{place}error", "N/A") for place in _PLACES)
    is_checked, is_checked_in_place = (check != "N/A" for check in checks)
    if has_root:
        return "reduce" if reduces else "gather_or_scatter" if is_split else "broadcast"
    if not (reduces or is_split) and number(row["size"]):
        return "sendrecv"
    if not reduces:
        return "all_gather" if is_checked_in_place else "alltoall" if is_checked else "all_gather_or_alltoall"
    if is_split:
        return "reduce_scatter"
    is_doubled = (number(row["busbw"]) or 0) > (number(row["algbw"]) or 0)
    if is_doubled or is_checked_in_place:
        return "all_reduce"
    return "sendrecv" if is_checked else "all_reduce_or_sendrecv"


def _bytes_of(datatype: str) -> int:
    bits = re.search(r"\d+", datatype)
    return int(bits[0]) // 8 if bits else {"half": 2, "double": 8}.get(datatype, 4)


def _add_rows(draft: Draft, prefix: str, rows: list[Row]) -> None:
    """A size that comes again, from another root or another cycle, gives the mean."""
    figures: dict[tuple[str, str], list[float]] = {}
    for row in rows:
        for place in _PLACES:
            for name, key, unit in (("time", "time", "us"), ("bus_bandwidth", "busbw", "GB/s")):
                if (value := number(row.get(place + key))) and int(row["size"]):
                    metric = f"{prefix}{place}{name}_{size_name(int(row['size']))}"
                    figures.setdefault((metric, unit), []).append(value)
    for name, key in (("max_bus_bandwidth", "busbw"), ("max_algorithm_bandwidth", "algbw")):
        draft.add(prefix + name, max(number(row[key]) or 0 for row in rows) or None, "GB/s")
    for (metric, unit), values in figures.items():
        draft.add(metric, fmean(values), unit)


def _flaw(row: Row) -> str | None:
    size, time, rate = (number(row[key]) or 0 for key in ("size", "time", "algbw"))
    if any(number(row.get(key)) for key in ("#wrong", "in_place_#wrong")):
        return f"it delivered wrong data at {row['size']} B"
    if time > 1 and not math.isclose(size / time / 1000, rate, rel_tol=0.1, abs_tol=0.02):
        return f"{row['size']} B in {time:g} us are not {rate:g} GB/s"
    return None


READER = Reader("nccl", _read, begin=_BEGIN, end=_AVERAGE, sign=_HEADING)

"""warp's log of requests, which it saves as NAME.csv.zst: as samples, and as one run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import lru_cache

import numpy as np

from longpole._base.errors import InputError
from longpole._base.wording import counted, shorten
from longpole._inputs.format import Format, Input
from longpole._inputs.runs.draft import Draft
from longpole._inputs.runs.measures import size_name
from longpole._inputs.runs.printout import slug
from longpole._inputs.samples.request_rows import RequestRows
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables.table import Table

_HEADING = re.compile(r"^idx([\t,;])thread\1op\1.*duration_ns", re.MULTILINE)
_MOMENT = re.compile(r"(.{19})(\.\d+)?(.+)")


@dataclass(slots=True)
class _Request:
    op: str
    client: str
    thread: str
    endpoint: str
    objects: int
    size: int
    error: str
    start: float
    seconds: float


def _requests(file: Input) -> Iterator[_Request]:
    lines = (line for block in file.lines() for line in block.decode(errors="replace").split("\n")[:-1])
    numbered = enumerate(lines, 1)
    heading = next(line for _, line in numbered if _HEADING.match(line))
    keys, broken = heading.split(heading[3]), None
    for number, line in numbered:
        if line.strip()[:1] in ("", "#") or line == heading:
            continue
        if broken:
            raise InputError(f"{file.name}, {broken} is no row of warp's log.")
        try:
            row = dict(zip(keys, line.split(heading[3]), strict=True))
            who = row.get("client_id", ""), row["thread"], row.get("endpoint", "")
            amounts = int(row["n_objects"]), int(row["bytes"])
            yield _Request(
                row["op"], *who, *amounts, row["error"], _seconds(row["start"]), int(row["duration_ns"]) / 1e9
            )
        except (ValueError, KeyError):
            broken = f'line {number}: "{shorten(line)}"'
    if broken:
        file.warn_cut_short()


def _seconds(text: str) -> float:
    if not (moment := _MOMENT.fullmatch(text)):
        raise ValueError(text)
    return _whole_seconds(moment[1] + moment[3]) + float(moment[2] or 0)


@lru_cache(maxsize=1024)
def _whole_seconds(text: str) -> float:
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp()


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    rows = RequestRows(file.name)
    for each in _requests(file):
        labels = {"host": each.client, "thread": each.thread, "target": each.endpoint}
        rows.add(each.seconds, each.start, op=each.op, bytes=each.size or "", error=each.error, **labels)
    return rows.samples(request, file.warnings)


def _summary(file: Input) -> Draft:
    requests, draft = list(_requests(file)), Draft()
    if file.warnings or not requests:
        return Draft(failure="the log is cut short")
    draft.began = datetime.fromtimestamp(min(each.start for each in requests), timezone.utc)
    operations = sorted({each.op for each in requests})
    sizes = {each.size for each in requests} - {0}
    draft.describe(
        operations="+".join(map(slug, operations)),
        concurrency=max(len({(e.client, e.thread) for e in requests if e.op == op}) for op in operations),
        object_size=len(sizes) == 1 and size_name(*sizes),
    )
    for op in operations:
        if done := [each for each in requests if each.op == op and not each.error]:
            _add_operation(draft, slug(op), done)
    if errors := sum(bool(each.error) for each in requests):
        draft.doubt = f"{counted(errors, 'request')} failed"
    return draft


def _add_operation(draft: Draft, name: str, done: list[_Request]) -> None:
    """As warp does, the rates leave out the time before and after all threads were at work."""
    starts, seconds = np.array([(each.start, each.seconds) for each in done]).T
    ends, first_ends, last_starts = starts + seconds, dict[object, float](), dict[object, float]()
    for each, end in zip(done, ends, strict=True):
        key = each.client, each.thread
        first_ends[key] = min(end, first_ends.get(key, end))
        last_starts[key] = max(each.start, last_starts.get(key, 0))
    begin, end = max(first_ends.values()), min(last_starts.values())
    if end - begin < (ends.max() - starts.min()) / 2:
        begin, end = starts.min(), ends.max()
    shares = np.clip(np.minimum(ends, end) - np.maximum(starts, begin), 0, None) / np.maximum(seconds, 1e-9)
    if end > begin:
        draft.add(f"{name}_bandwidth", shares @ [each.size for each in done] / (end - begin) or None, "B/s")
        draft.add(f"{name}_object_rate", shares @ [each.objects for each in done] / (end - begin), "op/s")
    median, high, most = np.quantile(seconds, [0.5, 0.99, 1])
    for figure, value in {"mean": seconds.mean(), "median": median, "p99": high, "max": most}.items():
        draft.add(f"{name}_{figure}_latency", value, "s")


FORMAT = Format(
    "warp's log of requests",
    lambda file: _HEADING.search(file.head[:4096]),
    _samples,
    tool="warp",
    summary=_summary,
)

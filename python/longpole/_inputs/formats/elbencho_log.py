"""elbencho's --opslog: a line of JSON before each operation, and one after it."""

import re
from datetime import datetime
from functools import lru_cache

import msgspec

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted
from longpole._inputs.format import Format, Input
from longpole._inputs.samples.request_rows import RequestRows, coarse_clock
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables.table import Table

_START = re.compile(r'\s*\{ ?"date": ?"[^"]*", ?"worker_rank"')


class _Line(msgspec.Struct):
    date: str
    worker_rank: int
    op_name: str
    entry_name: str
    offset: int
    length: int
    is_finished: bool
    is_error: bool


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    decoder, rows = msgspec.json.Decoder(_Line), RequestRows(file.name)
    unread = unended = 0
    running: dict[tuple[int, str, str, int], float] = {}
    for text in (text for block in file.lines() for text in block.splitlines() if text.strip()):
        try:
            line = decoder.decode(text)
            moment = _seconds(line.date)
        except (ValueError, msgspec.DecodeError):
            unread += 1
            continue
        key = line.worker_rank, line.op_name, line.entry_name, line.offset
        if not line.is_finished:
            unended += key in running
            running[key] = moment
        elif start := running.pop(key, None):
            size, error = line.length or "", "failed" if line.is_error else ""
            rows.add(round(moment - start, 3), start, op=line.op_name, bytes=size, rank=key[0], error=error)
    unended += len(running)
    if unended > len(rows):
        raise InputError(
            f"{file.name} does not say when most operations ended, as with --iodepth. "
            "For their latency, run elbencho with --lat --csvfile, and import that."
        )
    advice = "For finer times, run elbencho under longpole trace."
    warnings = [*file.warnings, *coarse_clock(file.name, rows.seconds, 0.001, advice)]
    if unended or unread:
        lost = f"{counted(unended, 'operation')} with no end, and {counted(unread, 'broken line')}"
        warnings.append(Caveat("cut_short", f"{file.name}: left out {lost}."))
    return rows.samples(request, warnings)


@lru_cache(maxsize=64)
def _seconds(date: str) -> float:
    return datetime.strptime(date, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


FORMAT = Format(
    "elbencho's log of operations",
    lambda file: _START.match(file.head),
    _samples,
    tool="elbencho",
    beside_report=True,
)

"""ioping's line for each request, its closing statistics, and its JSON."""

import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple

import numpy as np

from longpole._base.results import Caveat
from longpole._base.units import SECONDS_PER
from longpole._base.wording import counted
from longpole._inputs.format import Format, Input
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.loose_json import objects_in
from longpole._inputs.runs.measures import measure, size_name
from longpole._inputs.runs.printout import Printout, number
from longpole._inputs.samples.request_rows import RequestRows
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables.table import Table

_SECONDS_PER = {unit: SECONDS_PER[unit] for unit in ("ns", "us", "ms", "s")} | {"min": 60, "hour": 3600}
_TIME = r"(\d{1,12}(?:\.\d+)?) (ns|us|ms|s|min|hour)\b"
_SIZE = r"(\d{1,12}(?:\.\d+)?) (bytes|[KMG]?i?B)"
# Before version 1, the arrows were "from" and "to".
_REQUEST = re.compile(rf"{_SIZE} (<<<|>>>|from|to) (.*) \(.*\): request=(\d{{1,18}}) time={_TIME}(.*)")
_STATISTICS = r"--- (.*) \(.*\) ioping statistics ---"
_LAST_LINE = rf"min/avg/max/mdev = {_TIME} / {_TIME} / {_TIME} / "
_SIGN = rf"{_STATISTICS}|(?:\w+ \d+ [\d:]+ )?{_SIZE} \S+ .*: request="
_RAW = r"(?:\d{1,18} ){9}\d{1,18}$"
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"timestamp": ?[\d.]+,\s*"localtime": ?"[^"]*",\s*"target"')


class _Ping(NamedTuple):
    number: int
    op: str
    size: int
    seconds: float
    is_warmup: bool
    path: str
    end: float = np.nan


def _ping(line: str) -> _Ping | None:
    if "request=" not in line or not (found := _REQUEST.search(line)):
        return None
    size, size_unit, arrow, path, count, time, unit, notice = found.groups()
    op, size_in_bytes = "read" if arrow in ("<<<", "from") else "write", measure(size_unit).of(float(size))
    return _Ping(
        int(count), op, round(size_in_bytes), float(time) * _SECONDS_PER[unit], "warmup" in notice, path
    )


def _pings_in_json(text: str) -> Iterator[_Ping]:
    """It also calls "ignored" what -T finds too slow, and that is the tail."""
    end, path, is_warm = np.nan, "", False
    for each in objects_in(re.sub(r'("ignored": ?)(\w+)', r'\1"\2"', text)):
        end, path = number(each.get("timestamp")) or end, each.get("path", path)
        count, size, time = (number(each.get(key)) for key in ("request", "size", "time"))
        if count and size and time is not None and each.get("ignored") in ("true", "false"):
            is_warm = each["ignored"] == "false" or (is_warm and count > 1)
            yield _Ping(int(count), each.get("operation", ""), int(size), time / 1e9, not is_warm, path, end)


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    text, rows, warmups = file.text, RequestRows(file.name), 0
    for ping in _pings_in_json(text) if _JSON.match(text) else filter(None, map(_ping, text.split("\n"))):
        if ping.is_warmup:
            warmups += 1
        else:
            rows.add(ping.seconds, ping.end - ping.seconds, op=ping.op, bytes=ping.size, path=ping.path)
    message = f"{file.name}: left out {counted(warmups, 'request')} of warm-up, as ioping does."
    return rows.samples(request, [*file.warnings, *[Caveat("warmup", message)] * bool(warmups)])


def _read(printout: Printout) -> Iterator[Draft]:
    """A run ends with its statistics, or where the count begins again."""
    lines = printout.text.split("\n")
    pings: list[_Ping] = []
    own: list[int] = []
    for at, line in enumerate(lines):
        ping = _ping(line)
        if ping and pings and ping.number <= pings[-1].number:
            yield _draft(pings, own, lines)
            pings, own = [], []
        if ping or re.match(rf"{_STATISTICS}|\d.* requests completed|min/avg/max|ioping: ", line):
            own.append(at)
            pings += [ping] if ping else []
        if line.startswith("min/avg/max/mdev"):
            yield _draft(pings, own, lines)
            pings, own = [], []
    if own:
        yield _draft(pings, own, lines)


def _read_json(printout: Printout) -> Iterator[Draft]:
    pings = list(_pings_in_json(printout.text))
    draft = _draft(pings, [], [])
    objects = objects_in(printout.text)
    # The last statistics are of the whole run.
    if totals := [each for each in objects if "mdev" in each]:
        _add_statistics(draft, *(totals[-1].get(key) for key in ("iops", "bps", "avg", "max")))
    draft.note_directory(*(each.get("path") for each in objects[:2]))
    if 0 < (start := number(objects[0].get("timestamp")) or 0) < 2**32:
        draft.began = datetime.fromtimestamp(start, timezone.utc)
    yield draft


def _read_raw(printout: Printout) -> Iterator[Draft]:
    """The lines of -B and -p have no words, but their figures follow from each other."""
    if printout.match(_SIGN):
        return
    for at, line in enumerate(printout.text.split("\n")):
        if not re.fullmatch(_RAW, line):
            continue
        count, time, iops, rate, least, mean, most, _, sent, elapsed = map(int, line.split())
        is_ordered = count and least <= mean <= most <= time <= elapsed and count <= sent
        if not (is_ordered and abs(mean - time / count) <= 1 and abs(iops * time - count * 1e9) <= time):
            return
        draft = Draft(lines=[at])
        _add_statistics(draft, iops, rate, mean, most)
        yield draft


def _add_statistics(draft: Draft, iops: object, rate: object, mean: object, most: object) -> None:
    draft.add("mean_latency", number(mean) or None, "ns")
    draft.add("max_latency", number(most) or None, "ns")
    draft.add("iops", number(iops) or None, "op/s")
    draft.add("bandwidth", number(rate) or None, "B/s")


def _draft(pings: list[_Ping], own: list[int], lines: list[str]) -> Draft:
    draft, printout = Draft(lines=own), Printout("\n".join(lines[at] for at in own))
    done = printout.first(r".* requests completed in (.*)") or ""
    ops = sorted({ping.op for ping in pings}) or [op for op in ("read", "write") if op[:4] in done]
    draft.describe(op="+".join(ops), size=pings and size_name(pings[0].size))
    draft.note_directory(pings[0].path if pings else printout.first(_STATISTICS))
    if (last := printout.match(_LAST_LINE)) and float(last[5]):
        least, mean, most = (float(last[at]) * _SECONDS_PER[last[at + 1]] for at in (1, 3, 5))
        draft.add("mean_latency", mean, "s")
        draft.add("max_latency", most, "s")
        draft.doubt = None if least * 0.99 <= mean <= most * 1.01 else f"its figures cannot be: {last[0]}"
    if rates := re.search(r"([1-9][\d.]*|0\.\d+) ?([kM]?) iops, ([\d.]+) (\S+/s)", done):
        draft.add("iops", rates[1], f"{rates[2]}iops")
        draft.add("bandwidth", rates[3], rates[4])
    for op in ops:
        if seconds := [ping.seconds for ping in pings if ping.op == op and not ping.is_warmup]:
            median, high, most = np.quantile(seconds, [0.5, 0.99, 1])
            for name, value in {"mean": np.mean(seconds), "max": most, "median": median, "p99": high}.items():
                draft.add(f"{op}_" * (len(ops) > 1) + f"{name}_latency", f"{value:.9g}", "s")
    draft.failure = printout.abort_line("ioping: .*failed.*")
    return draft


def _recognises(file: Input) -> bool:
    start = file.head[:4096]
    return bool(_JSON.match(start) or any(map(_ping, start.split("\n"))))


FORMAT = Format("ioping's output", _recognises, _samples, tool="ioping")
READER = Reader("ioping", _read, begin=None, end=r"\S", sign=_SIGN)
RAW_READER = Reader("ioping", _read_raw, begin=None, end=r"\S", sign=_RAW)
JSON_READER = Reader(
    "ioping", _read_json, begin=r'\[\s*\{\s*"timestamp": ?[\d.]+,\s*"localtime"', end=r'"ignored"'
)

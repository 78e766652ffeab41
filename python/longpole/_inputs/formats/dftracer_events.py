"""DFTracer's .pfw files, and DLIO Profiler's before it: a line of JSON for each call."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from longpole._inputs.source import Source

_EVENT = re.compile(
    r'\s*\[?\s*\{(?:"id": ?"?\d+"?, ?)?"name": ?"[^"]*", ?"cat": ?"[^"]*", ?(?:"type".{1,9})?"pid"'
)
_CATEGORY = re.compile(r'"cat": ?"(?:dftracer|dlio_profiler|POSIX|STDIO)"')
_NANOSECONDS_PER = {"NS": 1, "US": 1000, "MS": 10**6, "SEC": 10**9}
_LARGEST = 2**62


def recognises(head: str) -> bool:
    return bool(_EVENT.match(head) and _CATEGORY.search(head))


class _Line(msgspec.Struct):
    name: str
    cat: str
    pid: int
    tid: int
    ph: str | int
    ts: float = 0
    dur: float | None = None
    args: dict[str, Any] = {}


@dataclass(slots=True)
class Event:
    """Times are in nanoseconds. The name has no decoration: __xstat64 is stat."""

    name: str
    host: str
    pid: int
    tid: int
    start: int
    length: int
    path: str
    details: dict[str, Any]

    def number(self, key: str) -> int | None:
        """Old versions quote their numbers."""
        text = str(self.details.get(key))
        return int(text) if re.fullmatch(r"-?\d{1,18}", text) else None

    @property
    def moved(self) -> int | None:
        """By a read or a write. stdio counts items, and not bytes."""
        result = self.number("ret")
        count = self.number("count") if result is None else result
        return count and min(count * (self.number("size") or 1), _LARGEST // 2)


@dataclass
class Events:
    """The POSIX and stdio calls, and the starts and ends of processes. Hashes stand for names."""

    unread: int = 0
    ranks: dict[tuple[str, int], int] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    _unit: int = _NANOSECONDS_PER["US"]

    def of(self, sources: Iterable[Source]) -> Iterator[Event]:
        decoder = msgspec.json.Decoder(_Line, strict=False)
        for source in sources:
            for text in (text for block in source.lines() for text in block.splitlines()):
                try:
                    if (text := text.strip(b"[], \t")) and (event := self._event(decoder.decode(text))):
                        yield event
                except (ValueError, msgspec.DecodeError):
                    self.unread += 1
            self.unread += bool(source.warnings)

    def name_of(self, details: dict[str, Any], plain: str, hashed: str) -> str:
        key = str(details.get(hashed, ""))
        return str(details.get(plain) or self.names.get(key, key))

    def _event(self, line: _Line) -> Event | None:
        details = line.args
        if line.name in ("HH", "FH", "SH") and line.dur is None:
            self.names[str(details.get("value"))] = str(details.get("name"))
        host = self.name_of(details, "hostname", "hhash")
        if line.dur is None or line.ph not in ("X", 1):
            if details.get("name") == "time_metric":
                self._unit = _NANOSECONDS_PER.get(str(details.get("value")), self._unit)
            elif details.get("name") == "rank":
                self.ranks[host, line.pid] = int(str(details.get("value")))
            return None
        if line.cat not in ("POSIX", "STDIO", "dftracer"):
            return None
        if not (line.ts >= 0 and line.dur >= 0 and (line.ts + line.dur) * self._unit < _LARGEST):
            raise ValueError(line.ts)
        name = re.sub(r"^__[lf]?x|64$|^[lf](?=stat)", "", line.name)
        times = int(line.ts) * self._unit, round(line.dur * self._unit)
        return Event(name, host, line.pid, line.tid, *times, self.name_of(details, "fname", "fhash"), details)

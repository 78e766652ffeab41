"""What darshan-parser and darshan-dxt-parser print, as the records that Darshan's library would give."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from longpole._base.errors import InputError
from longpole._base.wording import shorten
from longpole._inputs.formats.darshan_rows import LAYERS, Record, collect, collect_counters
from longpole._inputs.source import Source

TICK = 1e-4
"""darshan-dxt-parser prints seconds with four decimals."""

_START = re.compile(
    r"^(?:# darshan log version:|#<module>\s+<rank>|# DXT, file_id:|POSIX\s+-?\d+\s+\d+\s+POSIX_)",
    re.MULTILINE,
)
# Before layouts had components, their counters had no COMP1.
_LAYOUT = re.compile(r"LUSTRE_(?:COMP(\d+)_)?(STRIPE_SIZE|EXT_START|EXT_END|OST_ID_\d+)")
_TARGET = re.compile(r"\[ *(\d+)\]")


def recognises(head: str) -> bool:
    return bool(_START.search(head[:4096]))


def load(source: Source, counters: bool = False) -> tuple[dict[str, Any], dict[str, Any]]:
    text = _Text(source)
    columns, facts = collect(text.requests(), text.records["POSIX"].values(), text.paths, text.layouts)
    module, said = "DXT_POSIX" if facts["traced"] else "POSIX", text.header
    try:
        seconds = float(said.get("run time", 0))
        ranks = int(said.get("nprocs") or columns["rank"].max(initial=0) + 1)
    except ValueError:
        raise InputError(f"{source.name}: its header is not as darshan-parser writes it.") from None
    if counters:
        layers = {layer: records.values() for layer, records in text.records.items()}
        columns, facts = collect_counters(layers, text.paths, text.layouts)
    return columns, facts | {
        "modules": {layer: layer not in text.incomplete for layer in LAYERS if text.records[layer]},
        "partial": module in text.incomplete,
        "has_trace": "DXT_POSIX module" in said,
        "trace_unreadable": False,
        "is_text": True,
        "ranks": ranks,
        "seconds": seconds,
        "command": said.get("exe", ""),
    }


class _Text:
    """All but the requests is there once ``requests`` has been read to its end."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.header: dict[str, str] = {}
        self.incomplete: set[str] = set()
        self.paths: dict[object, str] = {}
        self.records: dict[str, dict[tuple[str, int], Record]] = {layer: {} for layer in LAYERS}
        self.layouts: dict[object, list[Record]] = {}
        self._jobs = 0

    def requests(self) -> Iterator[Record]:
        source, broken = self._source, None
        lines = (line for block in source.lines() for line in block.decode(errors="replace").split("\n")[:-1])
        for number, line in enumerate(lines, 1):
            if broken and line.strip():
                raise InputError(f"{source.name}, {broken} is not as Darshan's parser writes it.")
            try:
                if line.startswith("#"):
                    self._comment(line[1:].strip())
                elif line.startswith((*LAYERS, "LUSTRE")):
                    self._counter(line)
                elif line.lstrip().startswith("X_POSIX"):
                    yield self._request(line)
            except (ValueError, LookupError):
                broken = f'line {number}: "{shorten(line)}"'
        if broken:
            source.warn_cut_short()

    def _comment(self, text: str) -> None:
        if lacking := re.search(r"The (\S+) module contains incomplete data", text):
            self.incomplete.add(lacking[1])
        elif text.startswith("DXT, file_id"):
            self.header["file"] = name = text.partition("file_name: ")[2]
            self.paths[name] = name
        elif text.startswith("DXT, rank"):
            self.header["host"] = text.partition("hostname: ")[2]
        elif ":" in text:
            key, _, value = text.partition(":")
            self._jobs += key == "darshan log version"
            self.header[key] = value.strip()

    def _counter(self, line: str) -> None:
        layer, rank, file, counter, value, path, *_ = map(
            str.strip, line.split("\t" if "\t" in line else None)
        )
        if max(len(rank), len(value)) > 30:
            raise ValueError(line)
        self.paths[file := f"{self._jobs} {file}"] = path
        if (records := self.records.get(layer)) is not None:
            if (key := (file, int(rank))) not in records:
                figures = defaultdict(float, POSIX_BYTES_READ=math.nan, POSIX_BYTES_WRITTEN=math.nan)
                figures = figures if layer == "POSIX" else defaultdict(float)
                records[key] = {"id": file, "rank": key[1], "counters": figures, "fcounters": figures}
            records[key]["counters"][counter] = float(value)
        elif part := _LAYOUT.fullmatch(counter):
            self._add_to_layout(self.layouts.setdefault(file, []), int(part[1] or 1), part[2], int(value))

    def _add_to_layout(self, layout: list[Record], component: int, name: str, value: int) -> None:
        if component > len(layout):
            whole = {"LUSTRE_COMP_EXT_START": 0, "LUSTRE_COMP_EXT_END": -1, "LUSTRE_COMP_STRIPE_SIZE": 0}
            layout.append({"counters": whole, "ost_ids": []})
        record = layout[component - 1]
        if not name.startswith("OST"):
            record["counters"][f"LUSTRE_COMP_{name}"] = value
        elif name == f"OST_ID_{len(record['ost_ids'])}":  # each rank may list a file's layout again
            record["ost_ids"].append(value)

    def _request(self, line: str) -> Record:
        _, rank, op, _, offset, length, start, end = line.partition("[")[0].split()[:8]
        if op not in ("read", "write") or len(end.partition(".")[2]) < len(start.partition(".")[2]):
            raise ValueError(line)
        if not (0 <= int(rank) < 2**31 and max(len(offset), len(length)) < 20):
            raise ValueError(line)
        targets = set(_TARGET.findall(line))
        segment = {
            "offset": int(offset),
            "length": int(length),
            "start_time": float(start),
            "end_time": float(end),
            "target": float(targets.pop() if len(targets) == 1 else "nan"),
        }
        record = {
            "id": self.header.get("file", ""),
            "rank": int(rank),
            "hostname": self.header.get("host", ""),
        }
        return record | {f"{op}_segments": [segment]}

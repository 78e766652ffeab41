"""What darshan-parser and darshan-dxt-parser print."""

import math
import re

import numpy as np

from longpole._base.errors import InputError
from longpole._base.wording import shorten
from longpole._inputs.darshan.log import CALL, LAYERS, TRACES, Columns, Component, Log, Trace
from longpole._inputs.source import Source

TICK = 1e-4
"""darshan-dxt-parser prints seconds with four decimals."""

_START = re.compile(
    r"^(?:# darshan log version:|#<module>\s+<rank>|# DXT, file_id:|POSIX\s+-?\d+\s+\d+\s+POSIX_)",
    re.MULTILINE,
)
# Before layouts had components, their counters had no COMP1.
_LAYOUT = re.compile(r"LUSTRE_(?:COMP(\d+)_)?(STRIPE_SIZE|EXT_START|EXT_END|OST_ID_\d+)")
_PARTS = {"STRIPE_SIZE": "stripe_size", "EXT_START": "begin", "EXT_END": "end"}
_TARGET = re.compile(r"\[ *(\d+)\]")
_TRACED = {"X_POSIX": "POSIX", "X_MPIIO": "MPI-IO"}


def recognises(head: str) -> bool:
    return bool(_START.search(head[:4096]))


def read(source: Source) -> Log:
    text, broken = _Text(), None
    lines = (line for block in source.lines() for line in block.decode(errors="replace").split("\n")[:-1])
    for number, line in enumerate(lines, 1):
        if broken and line.strip():
            raise InputError(f"{source.name}, {broken} is not as Darshan's parser writes it.")
        try:
            text.add(line)
        except (ValueError, LookupError):
            broken = f'line {number}: "{shorten(line)}"'
    if broken:
        source.warn_cut_short()
    try:
        return text.log()
    except ValueError:
        raise InputError(f"{source.name}: its header is not as darshan-parser writes it.") from None


class _Text:
    def __init__(self) -> None:
        self._header: dict[str, str] = {}
        self._incomplete: set[str] = set()
        self._jobs = 0
        self._files: dict[tuple[int, str, str], int] = {}
        """By its job, its record's id and its path: a file's number."""
        self._hosts: dict[str, int] = {}
        self._records: dict[str, dict[tuple[int, int], dict[str, float]]] = {layer: {} for layer in LAYERS}
        self._layouts: dict[int, list[Component]] = {}
        self._calls: dict[str, list[tuple[float, ...]]] = {layer: [] for layer in TRACES}

    def add(self, line: str) -> None:
        if line.startswith("#"):
            self._comment(line[1:].strip())
        elif line.startswith((*LAYERS, "LUSTRE")):
            self._counter(line)
        elif line.lstrip().startswith(tuple(_TRACED)):
            self._call(line)

    def log(self) -> Log:
        layers = {layer: _columns(records) for layer, records in self._records.items()}
        traces = {
            layer: Trace(np.array(calls, CALL), list(self._hosts)) for layer, calls in self._calls.items()
        }
        seen = [*(layer["RANK"] for layer in layers.values()), traces["POSIX"].calls["rank"]]
        modules = {layer for layer, records in self._records.items() if records}
        modules |= {name for layer, name in TRACES.items() if self._calls[layer]}
        return Log(
            ranks=int(self._header.get("nprocs") or np.concatenate(seen).max(initial=0) + 1),
            seconds=float(self._header.get("run time", 0)),
            command=self._header.get("exe", "").split(),
            paths={number: path for (_, _, path), number in self._files.items()},
            layouts=self._layouts,
            layers=layers,
            trace=traces.__getitem__,
            modules=modules,
            incomplete=self._incomplete,
            # darshan-parser names the trace, and does not print it.
            unreadable={name for name in TRACES.values() if f"{name} module" in self._header} - modules,
            is_text=True,
        )

    def _comment(self, text: str) -> None:
        if lacking := re.search(r"The (\S+) module contains incomplete data", text):
            self._incomplete.add(lacking[1])
        elif text.startswith("DXT, file_id"):
            self._header["file"] = text.partition("file_name: ")[2]
        elif text.startswith("DXT, rank"):
            self._header["host"] = text.partition("hostname: ")[2]
        elif ":" in text:
            key, _, value = text.partition(":")
            self._jobs += key == "darshan log version"
            self._header[key] = value.strip()

    def _file(self, record: str, path: str) -> int:
        return self._files.setdefault((self._jobs, record, path), len(self._files))

    def _counter(self, line: str) -> None:
        layer, rank, record, counter, value, path, *_ = map(
            str.strip, line.split("\t" if "\t" in line else None)
        )
        if len(rank) > 10 or len(value) > 30:
            raise ValueError(line)
        file = self._file(record, path)
        if (records := self._records.get(layer)) is not None:
            key, number = (file, int(rank)), float(value)
            records.setdefault(key, {})[counter.partition("_")[2]] = number
        elif part := _LAYOUT.fullmatch(counter):
            _add_to_layout(self._layouts.setdefault(file, []), int(part[1] or 1) - 1, part[2], int(value))

    def _call(self, line: str) -> None:
        module, rank, op, _, offset, length, start, end = line.partition("[")[0].split()[:8]
        if op not in ("read", "write") or len(end.partition(".")[2]) < len(start.partition(".")[2]):
            raise ValueError(line)
        if not (0 <= int(rank) < 2**31 and max(abs(int(offset)), abs(int(length))) < 2**63):
            raise ValueError(line)
        targets, file = set(_TARGET.findall(line)), self._file("", self._header.get("file", ""))
        owner = file, int(rank), self._hosts.setdefault(self._header.get("host", ""), len(self._hosts))
        segment = int(offset), int(length), float(start), float(end)
        target = float(targets.pop()) if len(targets) == 1 else math.nan
        self._calls[_TRACED[module]].append((*owner, op == "write", *segment, target))


def _add_to_layout(layout: list[Component], place: int, name: str, value: int) -> None:
    if place >= len(layout):
        layout.append(Component(0, ()))
    parts = layout[place]._asdict()
    if name in _PARTS:
        parts[_PARTS[name]] = value
    elif name == f"OST_ID_{len(parts['osts'])}":  # each rank may list a file's layout again
        parts["osts"] += (value,)
    layout[place] = Component(**parts)


def _columns(records: dict[tuple[int, int], dict[str, float]]) -> Columns:
    """People often keep only some counters' lines, so a missing one is NaN."""
    files, ranks = np.array(list(records), np.int64).reshape(-1, 2).T
    return {
        name: np.array([record.get(name, math.nan) for record in records.values()])
        for name in set().union(*records.values())
    } | {"ID": files, "RANK": ranks}

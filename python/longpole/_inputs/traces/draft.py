"""A trace that is put together call by call. Actions are the JSON of the types in crates/trace."""

import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from longpole import _native

Action = dict[str, object]


@dataclass
class Thread:
    """Times are in nanoseconds."""

    id: int
    host: int
    job: int
    rank: int
    spawns: tuple[int, ...]
    process: int
    start: int
    end: int
    program: str = ""
    children: int = 0
    events: list[bytes] = field(default_factory=list)

    def add(self, start: int, end: int, action: Action) -> None:
        """A call that overlaps the one before it is put off until that has ended."""
        start = max(start, self.end)
        self.end = max(start, end)
        self.events.append(msgspec.json.encode({"start": start, "end": self.end, "action": action}))


class Draft:
    def __init__(self) -> None:
        self.command: list[str] = []
        self.exit_code: int | None = None
        self.uncertainty = 0
        self.threads: list[Thread] = []
        self.handles = itertools.count(1)
        self._hosts: dict[str, int] = {}
        self._files: dict[str, int] = {}
        self.directories: set[str] = set()
        self.gaps: dict[str, set[str]] = defaultdict(set)

    def add_rank(self, host: str, job: int, rank: int, start: int) -> Thread:
        number, host_number = len(self.threads), self._hosts.setdefault(host, len(self._hosts))
        self.threads.append(Thread(number, host_number, job, rank, (), number, start, start))
        return self.threads[-1]

    def add_child(self, parent: Thread, start: int, is_thread: bool) -> Thread:
        parent.children += 1
        number, spawns = len(self.threads), (*parent.spawns, parent.children)
        process = parent.process if is_thread else number
        place = parent.host, parent.job, parent.rank
        self.threads.append(Thread(number, *place, spawns, process, start, start, parent.program))
        return self.threads[-1]

    def file(self, path: str) -> int:
        return self._files.setdefault(path, len(self._files))

    def has_file(self, path: str) -> bool:
        return path in self._files

    def io(self, path: str, handle: int, call: object, result: int = 0) -> Action:
        return {"Io": {"file": self.file(path), "handle": handle, "call": call, "result": result}}

    def save(self, folder: Path) -> None:
        hosts = [{"name": name, "zero": 0, "uncertainty": self.uncertainty} for name in self._hosts]
        files = [
            {"path": path, "directory": path in self.directories, "local": False} for path in self._files
        ]
        _native.write_trace(str(folder), json.dumps(hosts), json.dumps(files), map(_stored, self.threads))
        path = folder / "trace.json"
        manifest = json.loads(path.read_bytes())
        manifest["run"] |= {"command": self.command, "exit_code": self.exit_code}
        manifest["gaps"] = [{"code": code, "subjects": sorted(names)} for code, names in self.gaps.items()]
        path.write_text(json.dumps(manifest))


def _stored(thread: Thread) -> tuple[int, str, str]:
    name = {"job": thread.job, "rank": thread.rank, "spawns": thread.spawns}
    task = {"name": name, "process": thread.process, "program": thread.program, "events": 0}
    life = {"start": thread.start, "end": thread.end}
    return thread.host, json.dumps(task | life), f"[{b','.join(thread.events).decode()}]"

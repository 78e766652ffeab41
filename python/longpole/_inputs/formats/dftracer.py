"""DFTracer's calls as a trace, and as samples."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted
from longpole._inputs.format import Format, Input
from longpole._inputs.formats.dftracer_events import Event, Events, recognises
from longpole._inputs.formats.strace_process import FLAGS, is_storage
from longpole._inputs.samples.request_rows import RequestRows
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.source import Source
from longpole._inputs.tables.table import Table
from longpole._inputs.traces.draft import Action, Draft, Thread

_TRANSFERS = {
    f"{form}{op}{ending}": op for op in ("read", "write") for form in ("", "p", "f") for ending in ("", "v")
}
_CREATING = FLAGS["O_WRONLY"] | FLAGS["O_CREAT"] | FLAGS["O_TRUNC"]
_STDIO_FLAGS = {"w": _CREATING, "a": FLAGS["O_WRONLY"] | FLAGS["O_CREAT"] | FLAGS["O_APPEND"]}
_BY_PATH: dict[str, object] = {
    "stat": {"Stat": {"size": 0}},
    "opendir": "List",
    "mkdir": {"MakeDirectory": {"mode": 0o755}},
    "rmdir": "RemoveDirectory",
    **dict.fromkeys(("unlink", "remove"), "Unlink"),
    "access": {"Access": {"mode": 0}},
    "faccessat": {"Access": {"mode": 0}},
    **dict.fromkeys(("chmod", "utime"), "SetAttributes"),
    **dict.fromkeys(("chown", "lchown"), "SetOwner"),
    **dict.fromkeys(("readlink", "readlinkat"), "ReadLink"),
}
# The hosts' own clocks, as NTP keeps them.
_UNCERTAINTY = 1_000_000


def _samples(file: Input, request: Request) -> tuple[Table, Schema]:
    events, rows = Events(), RequestRows(file.name)
    for event in events.of([file]):
        if event.name not in ("start", "end"):
            op, failed = _TRANSFERS.get(event.name), (event.number("ret") or 0) < 0
            rows.add(
                event.length / 1e9,
                event.start / 1e9,
                op=op or event.name,
                bytes=event.moved if op and not failed and event.moved is not None else "",
                rank=events.ranks.get((event.host, event.pid), event.pid),
                host=event.host,
                path=event.path,
                error="failed" if failed else "",
            )
    return rows.samples(request, list(_cut_short(file.name, events)))


def _cut_short(name: str, events: Events) -> Iterator[Caveat]:
    if events.unread:
        yield Caveat("cut_short", f"{name} is cut short, or has broken lines. The whole lines were read.")


def read(name: str, sources: Iterable[Source]) -> tuple[Draft, list[Caveat]]:
    events = Events()
    calls = sorted(events.of(sources), key=lambda event: event.start)
    if not any(event.path for event in calls):
        raise InputError(f"{name} names no file of any call. Record it with DFTRACER_INC_METADATA=1.")
    job = _Job(events, calls[0].start)
    for event in calls:
        job.add(event)
    processes = counted(len(job.processes), "process", "processes")
    lacks = Caveat(
        "dftracer_lacks",
        f"{name} has the file calls of {processes}, but no waits for "
        "other threads or ranks. Those count as computation, and stay as long on any storage.",
        "DFTracer writes a file for each process: name their folder to read them all.",
    )
    return job.draft, [lacks, *_cut_short(name, events)]


@dataclass
class _Opened:
    handle: int
    tid: int
    flags: int
    position: int = 0


class _Job:
    """Most versions record no descriptors, so a call goes to its thread's last opening of that file."""

    def __init__(self, events: Events, zero: int) -> None:
        self.draft, self._events, self._zero = Draft(), events, zero
        self.draft.uncertainty = _UNCERTAINTY
        self.processes: dict[tuple[str, int], Thread] = {}
        self._threads: dict[tuple[str, int, int], Thread] = {}
        self._opened: dict[tuple[int, str], list[_Opened]] = {}
        self._sizes: dict[str, int] = {}
        self._ranks: set[int] = set()

    def add(self, event: Event) -> None:
        start = event.start - self._zero
        thread = self._thread(event, start)
        if event.name == "start":
            command = self._events.name_of(event.details, "cmd", "cmd_hash").replace(";", " ").split()
            thread.program = PurePosixPath(command[0]).name if command else ""
            self.draft.command = self.draft.command or command
        actions = list(self._actions(event, thread)) if event.path and is_storage(event.path) else []
        for action in actions:
            thread.add(start, start + event.length * (action is actions[-1]), action)
        thread.end = max(thread.end, start + event.length)

    def _thread(self, event: Event, start: int) -> Thread:
        key, process = (event.host, event.pid, event.tid), (event.host, event.pid)
        if key not in self._threads:
            own, rank = self.processes.get(process), self._events.ranks.get(process)
            parent = own or (rank is None and self.processes.get((event.host, event.number("ppid") or 0)))
            if parent:
                thread = self.draft.add_child(parent, start, is_thread=bool(own))
            else:
                taken = self._ranks | set(self._events.ranks.values())
                if rank is None or rank in self._ranks or not 0 <= rank < 2**31:
                    rank = next(free for free in range(len(self._ranks), len(taken) + 1) if free not in taken)
                self._ranks.add(rank)
                thread = self.draft.add_rank(event.host or "localhost", 1, rank, start)
            self._threads[key] = thread
            self.processes.setdefault(process, thread)
        return self._threads[key]

    def _actions(self, event: Event, thread: Thread) -> Iterator[Action]:
        name, path, io = event.name, event.path, self.draft.io
        result = -2 if (event.number("ret") or 0) < 0 else 0
        openings = self._opened.setdefault((thread.process, path), [])
        if name in ("open", "openat", "creat", "fopen"):
            flags = _flags(event)
            if not result:
                openings.append(_Opened(next(self.draft.handles), event.tid, flags))
                self._sizes[path] = 0 if flags & FLAGS["O_TRUNC"] else self._sizes.get(path, 0)
            opening = {"Open": {"flags": flags, "mode": 0o644, "size": self._sizes.get(path, 0)}}
            yield io(path, 0 if result else openings[-1].handle, opening, result)
        elif name in _BY_PATH:
            yield io(path, 0, _BY_PATH[name], result)
        elif name == "rename" and (new := self._events.name_of(event.details, "newpath", "newpath_hash")):
            yield io(path, 0, {"Rename": {"to": self.draft.file(new)}}, result)
        elif name in ("close", "fclose") and openings:
            openings.remove(opened := _of_thread(openings, event))
            yield io(path, opened.handle, "Close")
        elif not result and (name in _TRANSFERS or name.endswith(("seek", "sync", "truncate"))):
            if not openings:
                openings.append(
                    _Opened(next(self.draft.handles), event.tid, FLAGS["O_RDWR"] | FLAGS["O_CREAT"])
                )
                yield io(path, openings[0].handle, {"Inherit": {"flags": openings[0].flags, "size": 0}})
            opened = _of_thread(openings, event)
            yield io(path, opened.handle, *self._on(opened, event))

    def _on(self, opened: _Opened, event: Event) -> tuple[object, int]:
        """The call, and its result."""
        name, size, offset = event.name, self._sizes.get(event.path, 0), event.number("offset")
        if name.endswith("sync"):
            return {"Sync": {"data_only": name == "fdatasync"}}, 0
        if name.endswith("truncate"):
            self._sizes[event.path] = max(event.number("length") or 0, 0)
            return {"Truncate": {"length": self._sizes[event.path]}}, 0
        if name.endswith("seek"):
            origin = {os.SEEK_CUR: opened.position, os.SEEK_END: size}.get(event.number("whence") or 0, 0)
            reached = event.number("ret") if name == "lseek" else None
            opened.position = max(origin + (offset or 0), 0) if reached is None else reached
            return {"Seek": {"offset": opened.position, "whence": 0}}, opened.position
        op, moved, is_positional = _TRANSFERS[name], max(event.moved or 0, 0), name[0] == "p"
        appends = op == "write" and opened.flags & FLAGS["O_APPEND"]
        at = size if appends else max(offset or 0, 0) if is_positional else opened.position
        opened.position = opened.position if is_positional else at + moved
        self._sizes[event.path] = max(size, at + moved) if moved else size
        style = "Positional" if is_positional else "Stream" if name[0] == "f" else "Sequential"
        return {op.title(): {"offset": at, "length": moved, "style": style}}, moved


def _of_thread(openings: list[_Opened], event: Event) -> _Opened:
    return next((opened for opened in reversed(openings) if opened.tid == event.tid), openings[-1])


def _flags(event: Event) -> int:
    if event.name != "fopen":
        known = sum(set(FLAGS.values()) - {FLAGS["O_SYNC"], FLAGS["O_TMPFILE"]}) | FLAGS["O_SYNC"]
        return _CREATING if event.name == "creat" else (event.number("flags") or 0) & known
    mode = str(event.details.get("mode", "r"))
    flags = _STDIO_FLAGS.get(mode[:1], 0)
    return flags & ~FLAGS["O_WRONLY"] | FLAGS["O_RDWR"] if "+" in mode else flags


FORMAT = Format(
    "DFTracer's trace",
    lambda file: recognises(file.head),
    _samples,
    trace=lambda file: read(file.name, [file]),
)

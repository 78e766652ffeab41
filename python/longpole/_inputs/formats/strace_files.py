"""strace's calls on files, as a trace's actions."""

import errno
import re
from collections.abc import Iterator

from longpole._inputs.formats.strace_lines import Call
from longpole._inputs.formats.strace_process import (
    FLAGS,
    Opened,
    Process,
    count,
    is_storage,
    split_descriptor,
)
from longpole._inputs.traces.draft import Action, Draft

BLOCKED: Action = {"Blocked": {"on": "Channel"}}

_TRANSFER = re.compile(r"(p?)(read|write)(?:64|v|v2)?")
# The places of the source, its offset, the destination and its offset.
_COPIES = {"sendfile": (1, 2, 0, None), "copy_file_range": (0, 1, 2, 3), "splice": (0, 1, 2, 3)}
# Each call by path is read as its form that begins with a directory.
_AT = {
    "open": "openat",
    "creat": "openat",
    "stat": "newfstatat",
    "lstat": "newfstatat",
    "access": "faccessat",
    "unlink": "unlinkat",
    "rmdir": "unlinkat",
    "mkdir": "mkdirat",
    "truncate": "truncate",
    "chdir": "chdir",
    "readlink": "readlinkat",
    "chmod": "fchmodat",
    "chown": "fchownat",
    "lchown": "fchownat",
}
_SETTERS = ("fchmodat", "fchmodat2", "fchownat", "utimensat")
_BY_PATH = {*_AT.values(), *_SETTERS, "openat2", "statx", "faccessat2"}
_BY_DESCRIPTOR = (
    "close",
    "lseek",
    "fsync",
    "fdatasync",
    "syncfs",
    "sync_file_range",
    "ftruncate",
    "fallocate",
    "fstat",
    "fchdir",
    "fchmod",
    "fchown",
)
_RANGE_FLAGS = ("WAIT_BEFORE", "RANGE_WRITE", "WAIT_AFTER")
_SIZE = re.compile(r"stx?_size=(\d{1,18})\b")


class Files:
    """A call that is not as expected raises ValueError or IndexError."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._sizes: dict[str, int] = {}

    def actions(self, call: Call, process: Process) -> Iterator[Action]:
        name = call.name
        if call.result is None:
            return
        if transfer := _TRANSFER.fullmatch(name):
            yield from self._read_or_write(call, process, transfer[2].title(), bool(transfer[1]))
        elif name in _COPIES:
            source, source_offset, destination, offset = _COPIES[name]
            for op, file, place in (("Read", source, source_offset), ("Write", destination, offset)):
                at = (
                    None if place is None or call.arguments[place] == "NULL" else count(call.arguments[place])
                )
                yield from self._transfer(call, process, call.arguments[file], op, at, None, "Copy")
        elif name in _AT or name in _BY_PATH:
            yield from self._by_path(call, process, ["AT_FDCWD"] * (name in _AT) + call.arguments)
        elif name.startswith(("rename", "link")):
            yield from self._rename_or_link(call, process)
        elif name.startswith("symlink"):
            *_, base, link = ["AT_FDCWD", *call.arguments[1:]]
            yield from self._io(call, process.resolve(base, link), "Symlink")
        elif call.error:
            return
        elif name in _BY_DESCRIPTOR and (opened := process.opened(call.arguments[0])):
            yield from self._by_descriptor(call, process, opened)
        elif name.startswith("dup") or (name == "fcntl" and "F_DUPFD" in call.text):
            process.bind(call.result, process.opened(call.arguments[0]), "CLOEXEC" in call.text)
        elif name == "fcntl" and "F_SETFD" in call.text and (opened := process.opened(call.arguments[0])):
            process.bind(split_descriptor(call.arguments[0])[0] or 0, opened, "CLOEXEC" in call.text)
        elif name == "close_range":
            first, last = count(call.arguments[0]), count(call.arguments[1].replace("~0U", str(2**32)))
            for number in [number for number in process.descriptors if first <= number <= last]:
                process.bind(number, process.descriptors[number] if "CLOEXEC" in call.text else None, True)
        elif name == "mmap" and (opened := process.opened(call.arguments[4])):
            yield from self._map(call, process, opened)

    def _map(self, call: Call, process: Process, opened: Opened) -> Iterator[Action]:
        _, length, protection, flags, _, offset = call.arguments
        if "MAP_DENYWRITE" not in flags and is_storage(opened.path):  # The loader's mappings have that flag.
            self._draft.gaps["mapped_files"].add(opened.path)
            writable = "PROT_WRITE" in protection and "MAP_SHARED" in flags
            what = {"offset": int(offset, 0), "length": count(length), "writable": writable}
            yield from self._on(call, process, opened, {"Map": what})

    def _io(self, call: Call, path: str, what: object, handle: int = 0, result: int = 0) -> Iterator[Action]:
        if is_storage(path):
            yield self._draft.io(
                path, handle, what, -getattr(errno, call.error, errno.EIO) if call.error else result
            )

    def _on(
        self, call: Call, process: Process, opened: Opened, what: object, result: int = 0
    ) -> Iterator[Action]:
        handle, is_new = process.handle(opened, self._draft)
        if is_new and is_storage(opened.path):
            yield self._draft.io(opened.path, handle, {"Inherit": {"flags": opened.flags, "size": 0}})
        yield from self._io(call, opened.path, what, handle, result)

    def _read_or_write(self, call: Call, process: Process, op: str, positional: bool) -> Iterator[Action]:
        descriptor, _, length, *rest = call.arguments
        offset = count(rest[0]) if positional and rest[0] != "-1" else None
        asked, style = (
            None if "v" in call.name else count(length),
            "Sequential" if offset is None else "Positional",
        )
        yield from self._transfer(call, process, descriptor, op, offset, asked, style)

    def _transfer(
        self,
        call: Call,
        process: Process,
        descriptor: str,
        op: str,
        offset: int | None,
        asked: int | None,
        style: str,
    ) -> Iterator[Action]:
        if not (opened := process.opened(descriptor)):
            yield BLOCKED
            return
        moved, size = 0 if call.error else count(str(call.result)), self._sizes.get(opened.path, 0)
        appends = op == "Write" and opened.flags & FLAGS["O_APPEND"]
        at = size if appends else opened.position if offset is None else offset
        if offset is None:
            opened.position = count(str(at + moved))
        self._sizes[opened.path] = max(size, at + moved) if moved else size
        what = {op: {"offset": at, "length": moved if asked is None else asked, "style": style}}
        yield from self._on(call, process, opened, what, moved)

    def _by_path(self, call: Call, process: Process, arguments: list[str]) -> Iterator[Action]:
        name, (base, quoted, *rest) = _AT.get(call.name, call.name), arguments
        if quoted in ('""', "NULL") and not process.opened(base):
            return
        path, options = process.resolve(base, quoted), " ".join(rest)
        if name.startswith("openat"):
            yield from self._open(
                call, process, path, "O_WRONLY|O_CREAT|O_TRUNC" if call.name == "creat" else options
            )
        elif name == "chdir":
            process.directory = process.directory if call.error else path
        elif name == "truncate":
            self._sizes[path] = count(rest[0])
            yield from self._io(call, path, {"Truncate": {"length": count(rest[0])}})
        elif name == "mkdirat":
            yield from self._io(call, path, {"MakeDirectory": {"mode": 0o755}})
        elif name == "unlinkat":
            is_directory = call.name == "rmdir" or "AT_REMOVEDIR" in options
            self._sizes.pop(path, None)
            yield from self._io(call, path, "RemoveDirectory" if is_directory else "Unlink")
        elif name in _SETTERS:
            yield from self._io(call, path, "SetOwner" if name == "fchownat" else "SetAttributes")
        elif name == "readlinkat":
            yield from self._io(call, path, "ReadLink")
        elif name.startswith("faccessat"):
            yield from self._io(call, path, {"Access": {"mode": 0}})
        else:
            yield from self._io(call, path, self._stat(path, options))

    def _open(self, call: Call, process: Process, path: str, options: str) -> Iterator[Action]:
        opened, handle = Opened(path, sum({FLAGS.get(word, 0) for word in re.findall(r"O_\w+", options)})), 0
        if not call.error:
            process.bind(call.result or 0, opened, "O_CLOEXEC" in options)
            handle, _ = process.handle(opened, self._draft)
            if "O_TRUNC" in options:
                self._sizes[path] = 0
        what = {"Open": {"flags": opened.flags, "mode": 0o644, "size": self._sizes.get(path, 0)}}
        yield from self._io(call, path, what, handle)

    def _stat(self, path: str, text: str) -> object:
        size = int(found[1]) if "S_IFREG" in text and (found := _SIZE.search(text)) else 0
        self._sizes[path] = max(size, self._sizes.get(path, 0))
        if "S_IFDIR" in text:
            self._draft.directories.add(path)
        return {"Stat": {"size": size}}

    def _rename_or_link(self, call: Call, process: Process) -> Iterator[Action]:
        given = call.arguments
        places = ["AT_FDCWD", given[0], "AT_FDCWD", given[1]] if len(given) == 2 else given
        old, new = process.resolve(places[0], places[1]), process.resolve(places[2], places[3])
        moves = call.name.startswith("rename")
        if not call.error:
            self._sizes[new] = self._sizes.pop(old, 0) if moves else self._sizes.get(old, 0)
        yield from self._io(call, old, {"Rename" if moves else "Link": {"to": self._draft.file(new)}})

    def _by_descriptor(self, call: Call, process: Process, opened: Opened) -> Iterator[Action]:
        name, arguments = call.name, call.arguments
        if name == "fchdir":
            process.directory = opened.path
        elif name == "close":
            process.bind(split_descriptor(arguments[0])[0] or 0, None)
            if process.id in opened.handles and all(
                other is not opened for other in process.descriptors.values()
            ):
                yield from self._io(call, opened.path, "Close", opened.handles.pop(process.id))
        elif name == "lseek":
            opened.position = count(str(call.result))
            seek = {"Seek": {"offset": opened.position, "whence": 0}}
            yield from self._on(call, process, opened, seek, opened.position)
        elif name == "ftruncate":
            self._sizes[opened.path] = count(arguments[1])
            yield from self._on(call, process, opened, {"Truncate": {"length": count(arguments[1])}})
        elif name == "fallocate" and arguments[1] == "0":
            extent = {"offset": count(arguments[2]), "length": count(arguments[3]), "mode": 0}
            yield from self._on(call, process, opened, {"Allocate": extent})
        elif name in ("fchmod", "fchown"):
            yield from self._on(call, process, opened, "SetOwner" if name == "fchown" else "SetAttributes")
        elif name == "fstat":
            yield from self._on(call, process, opened, self._stat(opened.path, call.text))
        elif name == "syncfs":
            yield from self._on(call, process, opened, "SyncFileSystem")
        elif name == "sync_file_range":
            flags = sum(1 << bit for bit, word in enumerate(_RANGE_FLAGS) if word in call.text)
            extent = {"offset": count(arguments[1]), "length": count(arguments[2]), "flags": flags}
            yield from self._on(call, process, opened, {"SyncRange": extent})
        elif name.endswith("sync"):
            yield from self._on(call, process, opened, {"Sync": {"data_only": name == "fdatasync"}})

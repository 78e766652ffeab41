"""What strace's calls leave unsaid: which file a descriptor is, and where in it the next transfer goes."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache

from longpole import _native
from longpole._inputs.formats.strace_lines import unescaped
from longpole._inputs.traces.draft import Draft

# As a trace numbers them on every architecture.
FLAGS = {
    "O_WRONLY": 0o1,
    "O_RDWR": 0o2,
    "O_CREAT": 0o100,
    "O_EXCL": 0o200,
    "O_TRUNC": 0o1000,
    "O_APPEND": 0o2000,
    "O_DSYNC": 0o10000,
    "O_DIRECT": 0o40000,
    "O_DIRECTORY": 0o200000,
    "O_SYNC": 0o4010000,
    "O_PATH": 0o10000000,
    "O_TMPFILE": 0o20200000,
}

_DESCRIPTOR = re.compile(r"(-?\d+|AT_FDCWD)(?:<(.*)>(?:\(deleted\))?)?")


@dataclass
class Opened:
    """An open file, which duplicated and inherited descriptors share."""

    path: str
    flags: int
    position: int = 0
    handles: dict[int, int] = field(default_factory=dict)
    """By process."""


@dataclass
class Process:
    """Its threads share it. A path is relative to the first working directory, if that is unknown."""

    id: int
    directory: str = "."
    descriptors: dict[int, Opened] = field(default_factory=dict)
    closed_on_exec: set[int] = field(default_factory=set)

    def forked(self, id: int) -> "Process":
        return Process(id, self.directory, dict(self.descriptors), set(self.closed_on_exec))

    def bind(self, number: int, opened: Opened | None, close_on_exec: bool = False) -> None:
        self.descriptors.pop(number, None)
        self.closed_on_exec.discard(number)
        if opened:
            self.descriptors[number] = opened
            self.closed_on_exec |= {number} if close_on_exec else set()

    def execute(self) -> None:
        for number in list(self.closed_on_exec):
            self.bind(number, None)

    def opened(self, descriptor: str) -> Opened | None:
        """With -y, strace also names the files that were open before it began."""
        number, path = split_descriptor(descriptor)
        if number is not None and number not in self.descriptors and path.startswith("/"):
            self.descriptors[number] = Opened(path, FLAGS["O_RDWR"] | FLAGS["O_CREAT"])
        return None if number is None else self.descriptors.get(number)

    def resolve(self, descriptor: str, quoted: str) -> str:
        number, named = split_descriptor(descriptor)
        if number is None:
            self.directory = named or self.directory
        base = self.opened(descriptor)
        return posixpath.normpath(posixpath.join(base.path if base else self.directory, string(quoted)))

    def handle(self, opened: Opened, draft: Draft) -> tuple[int, bool]:
        """Also says whether it is new."""
        is_new = self.id not in opened.handles
        if is_new:
            opened.handles[self.id] = next(draft.handles)
        return opened.handles[self.id], is_new


@lru_cache(maxsize=4096)
def is_storage(path: str) -> bool:
    return not _native.is_system_file(path)


def split_descriptor(text: str) -> tuple[int | None, str]:
    """The number, or None for the working directory, and the path if strace gave it."""
    if not (match := _DESCRIPTOR.fullmatch(text)):
        raise ValueError(text)
    return None if match[1] == "AT_FDCWD" else int(match[1]), unescaped(match[2] or "")


def string(quoted: str) -> str:
    if quoted == "NULL":
        return ""
    if not quoted.startswith('"'):
        raise ValueError(quoted)
    return unescaped(quoted[1 : quoted.rindex('"')])


def count(text: str) -> int:
    """A size or an offset, also behind a pointer: ``[0] => [4096]``."""
    number = int(text.lstrip("[").partition("]")[0])
    if not 0 <= number < 2**62:
        raise ValueError(text)
    return number

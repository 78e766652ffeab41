"""The files that users name for results.

An output replaces only an empty file or an earlier output of its own kind. ``force`` allows any other
file, but never an input.
"""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from longpole._base.errors import InputError
from longpole._base.files import StrPath, replacing

_START_BYTES = 4096


@dataclass(frozen=True)
class Kind:
    name: str
    start: bytes | None
    """A pattern for how every release has begun such a file. With None, only ``force`` replaces one."""
    compressible: bool = False

    def is_compressed(self, path: Path) -> bool:
        return self.compressible and path.suffix == ".gz"

    def is_in(self, path: Path) -> bool:
        try:
            with gzip.open(path) if self.is_compressed(path) else path.open("rb") as file:
                return bool(self.start and re.match(self.start, file.read(_START_BYTES)))
        except (OSError, EOFError, zlib.error):
            return False


REPORT = Kind("report", rb'\s*<!doctype html>(\s*<[^>]*>)*?\s*<meta name="generator" content="longpole">')
MODEL = Kind("saved model", rb'\{\s*"format":\s*"longpole model"')
PROMETHEUS = Kind("Prometheus file", rb"# HELP longpole_")
CALL_LIST = Kind("list of calls", rb'/\* \S+: ".*" on ".*" \*/\n', compressible=True)
TIMELINE = Kind(
    "timeline",
    rb'\{"displayTimeUnit":"ms","traceEvents":\[\n(\{"pid":1,"tid":1,"ts":0\.000,"ph":"M"|\n\]\})',
    compressible=True,
)
# Not a probe's samples: those cannot be made again.
TRACE_SAMPLES = Kind("export of a trace", rb'# longpole samples \d+\n# pattern: "trace"\n', compressible=True)
RUNS = Kind("export of runs", None)


def check_outputs(
    outputs: Mapping[Kind, StrPath | None], inputs: Iterable[StrPath] = (), force: bool = False
) -> None:
    """Refuses, before any work is done, what ``open_output`` would refuse afterwards."""
    named = [(kind, Path(path)) for kind, path in outputs.items() if path]
    inputs = tuple(inputs)
    for kind, path in named:
        _check_writable(path)
        if path.is_file():
            _check_replaceable(kind, path, inputs, force)
    files = [path.resolve() for _, path in named if path.is_file() or not path.exists()]
    if twice := next((path for path in files if files.count(path) > 1), None):
        raise InputError(f"{twice} is named for two outputs. Choose another name for one.")


@contextmanager
def open_output(
    kind: Kind, path: StrPath, inputs: Iterable[StrPath] = (), force: bool = False
) -> Iterator[BinaryIO]:
    check_outputs({kind: Path(path)}, inputs, force)
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 3, file) if kind.is_compressed(Path(path)) else nullcontext(file) as out,
    ):
        yield cast(BinaryIO, out)


def write_output(
    kind: Kind, path: StrPath, text: str, inputs: Iterable[StrPath] = (), force: bool = False
) -> Path:
    with open_output(kind, path, inputs, force) as out:
        out.write(text.encode(errors="replace"))
    return Path(path)


def refuse_input(path: StrPath, inputs: Iterable[StrPath], within_folders: bool = True) -> None:
    """An input may be a file, ``-`` for standard input, or a folder, all of whose files may be read."""
    if not os.path.isfile(path):  # noqa: PTH113
        return
    places = [Path(path), *(Path(path).resolve().parents if within_folders else ())]
    for given in inputs:
        source = "/dev/stdin" if given == "-" else given
        if os.path.exists(source) and any(place.samefile(source) for place in places):  # noqa: PTH110
            what = f"part of the input {given}" if Path(source).is_dir() else "an input"
            raise InputError(f"{path} is {what}, and would be overwritten. Choose another name.")


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a directory. Name a file in it.")
    folder = path.resolve().parent if path.is_symlink() else path.parent
    is_device = path.exists() and not path.is_file()
    if not (is_device or folder.is_dir()):
        raise InputError(f"cannot write {path}: there is no directory {folder}.")
    needed = [path] if is_device else [folder, path] if path.exists() else [folder]
    if not all(os.access(place, os.W_OK) for place in needed):
        raise InputError(f"cannot write {path}: permission denied.")


def _check_replaceable(kind: Kind, path: Path, inputs: Iterable[StrPath], force: bool) -> None:
    is_expendable = path.stat().st_size == 0 or kind.is_in(path)
    refuse_input(path, inputs, within_folders=not is_expendable)
    if not (is_expendable or force):
        why = f", and is no {kind.name} from longpole" if kind.start else ""
        raise InputError(f"{path} exists{why}. Name another file, or replace it with --force.")

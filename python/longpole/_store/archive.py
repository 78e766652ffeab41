"""The store's one kind of file: a zip archive of runs, their files, and records."""

import hashlib
import io
import json
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.runs import Run
from longpole._store.claims import this_process

VERSION = 1
CONTENTS = "contents.json"
SUFFIX = ".zip"
PARTIAL = ".part"


class DamagedError(LongpoleError):
    """An archive cannot be read."""


@dataclass(frozen=True)
class Record:
    """Something that was said or done, such as a note or a submission."""

    id: str
    kind: str
    time: datetime
    data: Mapping[str, Any]


class Filed(msgspec.Struct, frozen=True):
    run: Run
    order: int
    """Ranks the runs that have one time."""
    revision: int = 0
    """Of several copies of a run, the highest revision counts."""
    files: dict[str, str] = {}
    """The member of the archive that holds each of the run's files."""


class Contents(msgspec.Struct, frozen=True):
    version: int = VERSION
    runs: list[Filed] = []
    records: list[Record] = []


class _Versioned(msgspec.Struct):
    version: int


Source = bytes | Path | tuple[Path, str]
"""Content, a file, or a member of another archive."""


@dataclass
class Members:
    """The files of an archive that is being made. What several runs share is kept once."""

    sources: dict[str, Source] = field(default_factory=dict)
    _names: dict[object, str] = field(default_factory=dict)

    def add(self, name: str, source: Source) -> str:
        key = hashlib.sha256(source).digest() if isinstance(source, bytes) else source
        if key not in self._names:
            self._names[key] = f"{len(self.sources)}/{Path(name).name}"
            self.sources[self._names[key]] = source
        return self._names[key]

    def streams(self) -> Iterator[tuple[str, IO[bytes]]]:
        borrowed: dict[Path, list[tuple[str, str]]] = {}
        for name, source in self.sources.items():
            if isinstance(source, tuple):
                borrowed.setdefault(source[0], []).append((name, source[1]))
            else:
                yield name, io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        for path, names in borrowed.items():
            with zipfile.ZipFile(path) as other:
                for name, member in names:
                    yield name, other.open(member)


def refuse_newer(text: bytes, path: Path) -> None:
    version = msgspec.json.decode(text, type=_Versioned).version
    if version > VERSION:
        raise InputError(
            f"{path} is in version {version} of the store's format, and this longpole reads up to "
            f"version {VERSION}. Upgrade longpole."
        )


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Raises ``DamagedError`` for any fault in the archive, also while it is being read."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (FileNotFoundError, LongpoleError):
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise DamagedError(f"{path} is damaged ({error}).") from error
    except OSError as error:
        raise DamagedError(f"{path} cannot be read ({error.strerror or error}).") from error


def read_contents(path: Path) -> Contents:
    with opened(path) as archive:
        text = archive.read(CONTENTS)
        refuse_newer(text, path)
        return _decode(text)


def verify(path: Path) -> Contents:
    """Like ``read_contents``, but checks every byte."""
    contents = read_contents(path)
    with opened(path) as archive:
        for filed in contents.runs:
            for member in filed.files.values():
                archive.getinfo(member)
        if member_at_fault := archive.testzip():
            raise zipfile.BadZipFile(f"{member_at_fault} fails its checksum")
    return contents


def _decode(text: bytes) -> Contents:
    contents = msgspec.json.decode(text, type=Contents)
    if not all(filed.run.id and filed.run.time for filed in contents.runs):
        raise msgspec.ValidationError("a run has no id or no time")
    return contents


def _encode(contents: Contents) -> bytes:
    plain = msgspec.to_builtins(contents, enc_hook=_builtin)
    # A file name may hold bytes that are not text.
    text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    encoded = text.encode(errors="replace")
    _decode(encoded)  # what could not be read back is never written
    return encoded


def _builtin(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return str(value) if isinstance(value, Path) else value.item()  # numpy's numbers


def write(folder: Path, contents: Contents, members: Members) -> Path:
    """Once this returns, the archive is whole and on disk. Until then, no reader sees it."""
    text = _encode(contents)
    path = folder / f"{secrets.token_hex(8)}{SUFFIX}"
    with published(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(CONTENTS, text)
        for name, stream in members.streams():
            info = zipfile.ZipInfo(name, archive.getinfo(CONTENTS).date_time)
            info.compress_type = zipfile.ZIP_STORED if name.endswith(".gz") else zipfile.ZIP_DEFLATED
            info.external_attr = archive.getinfo(CONTENTS).external_attr
            with stream, archive.open(info, "w", force_zip64=True) as member:
                shutil.copyfileobj(stream, member)
    return path


@contextmanager
def published(path: Path) -> Iterator[IO[bytes]]:
    """Replaces a link, and never writes where that leads: in a shared store, anyone may have made it."""
    partial = path.with_name(f".{secrets.token_hex(8)}.{this_process()}{PARTIAL}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folders([path.parent, path.parent.parent])


def _sync_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except PermissionError:
            continue
        try:
            os.fsync(descriptor)
        except OSError:
            pass  # some file systems cannot sync a folder
        finally:
            os.close(descriptor)

"""A file, a pipe or standard input as a stream of UTF-8 lines, whatever its compression and encoding."""

import codecs
import math
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.units import format_size

MAX_BYTES = 8 << 30
MAX_TEXT_BYTES = 1 << 30
"""Of a text that is held in memory whole."""
MAX_LINE_BYTES = 1 << 20
"""Also the size of a block, so a line that is too long always spans two."""
MAX_ROWS = 50_000_000

_DECOMPRESSORS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
_ENCODINGS = ["utf_8", "cp1252", "latin_1", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])
_BINARY = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet. Save the sheet as CSV",
    b"\x93NUMPY": "a NumPy file. In Python, pass numpy.load(FILE); or save it as CSV",
}


def decode(content: bytes) -> str:
    return b"".join(_as_utf8(iter([content]))).decode()


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The first block that is more than ASCII settles the encoding."""
    for block in blocks:
        if block.isascii() and b"\0" not in block:
            yield block
            continue
        from charset_normalizer import from_bytes

        # A full block may end inside a character, and a crash may leave NULs.
        end = len(block[::4].rstrip(bytes(range(128, 256)))) * 4 - 4 if len(block) == MAX_LINE_BYTES else None
        sample = block[:end].partition(bytes(8))[0]
        # With the default threshold, a table has too much punctuation to be text.
        found = from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        ).best()
        encoding = found.encoding if found else "utf_8"
        for text in codecs.iterdecode(chain([block], blocks), encoding, "replace"):
            yield text.removeprefix("\ufeff").encode()


def _with_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for block in blocks:
        text = block.removeprefix(b"\n") if after_return else block
        after_return = block.endswith(b"\r")
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


class Source(ExitStack):
    """Look at ``start`` and ``head``. Then take ``as_file``, ``text`` or, once, ``lines``."""

    def __init__(self, name: str, stream: Any, path: Path | None = None) -> None:
        super().__init__()
        self.name = name
        self.warnings: list[Caveat] = []
        self.ends_mid_line = False
        """Whether the last line has no line end. It is set when ``lines`` comes to that line."""
        self._truncated = False
        self._path, self._archive = path, None
        self._size = path.stat().st_size if path else 0
        self._check_size(self._size, MAX_BYTES)
        self._blocks = self._read(stream)
        self.start = next(self._blocks)
        """The first block of bytes, unpacked."""
        for module in [name for magic, name in _DECOMPRESSORS.items() if self.start.startswith(magic)]:
            self._archive = partial(import_module(module).open, self.as_file())
            self._path, self._blocks = None, self._read(self.enter_context(self._archive()))
            self.start = next(self._blocks)
        blocks = _with_line_feeds(_as_utf8(chain([self.start], self._blocks)))
        first = next(blocks, b"")
        self._binary = _binary_kind(self.start, first)
        self._rest = self._whole_lines(chain([first], blocks))

    @cached_property
    def head(self) -> str:
        """The first half MiB or more, in whole lines. It is empty if the file is not text."""
        return "" if self._binary else self._first.decode()

    def check_is_text(self) -> None:
        if self._binary:
            raise InputError(f"{self.name} is {self._binary}.")

    @cached_property
    def _first(self) -> bytes:
        self.check_is_text()
        first = next(self._rest, b"")
        return first + next(self._rest, b"") if len(first) < MAX_LINE_BYTES // 2 else first

    def lines(self) -> Iterator[bytes]:
        """Blocks of whole lines, each ending in a line feed."""
        rows = 0
        for block in chain([self._first], self._rest):
            if self._archive and (rows := rows + _count(b"\n", block)) > MAX_ROWS // 16:
                self._measure_archive(MAX_BYTES)
            yield block

    @cached_property
    def text(self) -> str:
        """All of it. After this, ``lines`` can be taken again."""
        self._check_size(self._size, MAX_TEXT_BYTES)
        blocks, size = [], 0
        for block in chain([self._first], self._rest):
            self._check_size(size := size + len(block), MAX_TEXT_BYTES)
            if size > MAX_TEXT_BYTES // 32:
                self._measure_archive(MAX_TEXT_BYTES)
            blocks.append(block)
        self._first = b"".join(blocks)
        return self._first[: -1 if self.ends_mid_line else None].decode()

    def as_file(self) -> Path:
        """A file with the content, for libraries that seek."""
        if not self._path:
            self._path = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="longpole-")), "copy")
            with self._path.open("wb") as copy:
                copy.writelines(chain([self.start], self._blocks))
        return self._path

    def warn_cut_short(self) -> None:
        message = f"{self.name} is cut short. The rows that are whole were read."
        self.warnings.append(Caveat("cut_short", message, "Was it still being written, or the disk full?"))

    def _read(self, stream: Any) -> Iterator[bytes]:
        parts, size, total = [], 0, 0
        try:
            # Unlike read, read1 loses nothing when a compressed stream breaks off.
            while part := stream.read1(MAX_LINE_BYTES - size):
                parts.append(part)
                if (size := size + len(part)) == MAX_LINE_BYTES:
                    yield b"".join(parts)
                    parts, size, total = [], 0, total + size
                    if total > MAX_BYTES:
                        break
        except EOFError:
            if not self._truncated:
                self.warn_cut_short()
            self._truncated = True
        except Exception as error:  # each decompressor has errors of its own
            if cause := getattr(error, "strerror", None):
                raise InputError(f"{self.name} cannot be read: {cause}.") from error
            raise InputError(f"{self.name} is a damaged gzip, bzip2, xz or zstd file ({error}).") from error
        self._check_size(total + size, MAX_BYTES)
        yield b"".join(parts)

    def _check_size(self, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(f"{self.name} is past the limit of {format_size(limit)}. Use a part of it.")

    def _measure_archive(self, limit: int) -> None:
        """A small archive can unpack to more than memory holds, so a long one is read to its end first."""
        archive, self._archive, size, rows = self._archive, None, 0, 0
        for block in self._read(self.enter_context(archive())) if archive else ():
            self._check_size(size := size + len(block), limit)
            check_length(self.name, rows := rows + (_count(b"\n", block) or _count(b"\r", block)))

    def _whole_lines(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        rest = b""
        for block in chain(blocks, [None]):
            if block is None:
                # A crash can leave NULs at the end, and DOS left a Ctrl-Z.
                if not (rest := rest.rstrip(b"\0\x1a")) or self._truncated:
                    return
                block, self.ends_mid_line = b"\n", True
            end = block.rfind(b"\n") + 1
            if len(rest) + (block.find(b"\n") if end else len(block)) > MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line longer than the limit of {format_size(MAX_LINE_BYTES)}. "
                    "Put one sample on each line."
                )
            if end:
                yield b"".join([rest, memoryview(block)[:end]])
                rest = b""
            rest += block[end:]


def _count(byte: bytes, block: bytes) -> int:
    """Ten times as fast as bytes.count."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == byte[0]))


def _binary_kind(start: bytes, text: bytes) -> str | None:
    sample = text[:4096].rstrip(b"\0") or text
    is_binary = len(sample) - len(sample.translate(None, _CONTROL_BYTES)) > max(1, len(sample) // 50)
    known = (what for magic, what in _BINARY.items() if start.startswith(magic))
    return next(known, "a binary file, not text" if is_binary else None)


def check_length(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is past the limit of {MAX_ROWS:,} lines. Use a part of it.")

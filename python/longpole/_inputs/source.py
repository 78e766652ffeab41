"""A file, a pipe or standard input, read once from start to end, with gzip and encodings undone."""

import codecs
import gzip
import io
import itertools
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.units import format_size

MAX_BYTES = 8 << 30
MAX_LINE_BYTES = 1 << 20
MAX_ROWS = 50_000_000

# No longer than a line may be, so a line that is too long always spans two blocks.
_BLOCK_BYTES = MAX_LINE_BYTES

_MARKED_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNREADABLE = {
    (b"PK\x03\x04",): "is a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive.",
    (b"\xd0\xcf\x11\xe0",): "is a spreadsheet. Save the sheet as CSV.",
    (b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd"): "is compressed, but not with gzip. Unpack it into a pipe.",
    (b"\x93NUMPY",): "is a NumPy file. In Python, pass numpy.load(FILE); or save it as CSV.",
}
_CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])


def decode(text: bytes) -> str:
    """What is not UTF-8 was most likely saved by Windows."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", "replace")


class Source:
    """An open input. ``start`` is there to look at; then take either ``lines`` or ``as_file``."""

    def __init__(self, name: str, stream: BinaryIO, path: Path | None) -> None:
        self.name = name
        self.warnings: list[Caveat] = []
        self.ends_mid_line = False
        """Whether the last line has no line end. It is set when ``lines`` comes to that line."""
        self._path = path
        self._truncated = False
        self._blocks = self._read(stream)
        self.start = next(self._blocks, b"")
        if self.start.startswith(b"\x1f\x8b"):
            self._path = None
            self._blocks = self._read(gzip.GzipFile(fileobj=_Joined(self._all_blocks())))
            self.start = next(self._blocks, b"")

    def _all_blocks(self) -> Iterator[bytes]:
        return itertools.chain([self.start], self._blocks)

    def _read(self, stream: BinaryIO | gzip.GzipFile) -> Iterator[bytes]:
        total = 0
        while block := self._read_block(stream):
            total += len(block)
            _check_size(self.name, total)
            yield block

    def _read_block(self, stream: BinaryIO | gzip.GzipFile) -> bytes:
        parts, wanted = [], _BLOCK_BYTES
        try:
            # Unlike read, read1 loses nothing when the gzip stream breaks off.
            while wanted and not self._truncated and (part := cast(io.BufferedIOBase, stream).read1(wanted)):
                parts.append(part)
                wanted -= len(part)
        except EOFError:
            self._truncated = True
            self.warn_cut_short()
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self.name} is a damaged gzip file ({error}).") from error
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from error
        return b"".join(parts)

    def warn_cut_short(self) -> None:
        message = f"{self.name} is cut short. The rows that are whole were read."
        self.warnings.append(Caveat("cut_short", message, "Was it still being written, or the disk full?"))

    def lines(self) -> Iterator[bytes]:
        """Blocks of whole lines, each ending in a line feed, in an encoding that extends ASCII."""
        partial = b""
        for block in self._text_blocks():
            end = block.rfind(b"\n") + 1
            self.check_line(len(partial) + (block.find(b"\n") if end else len(block)))
            if end:
                yield b"".join([partial, memoryview(block)[:end]])
                partial = b""
            partial += block[end:]
        # A crash can leave NULs at the end, and DOS left a Ctrl-Z.
        if (partial := partial.rstrip(b"\0\x1a")) and not self._truncated:
            self.ends_mid_line = True
            yield partial + b"\n"

    def check_line(self, length: int) -> None:
        if length > MAX_LINE_BYTES:
            raise InputError(
                f"{self.name} has a line longer than the limit of {format_size(MAX_LINE_BYTES)}. "
                "Put one sample on each line."
            )

    def _text_blocks(self) -> Iterator[bytes]:
        for magic, what in _UNREADABLE.items():
            if self.start.startswith(magic):
                raise InputError(f"{self.name} {what}")
        blocks = self._all_blocks()
        if encoding := _wide_encoding(self.start):
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
        first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        sample = first[:4096].rstrip(b"\0") or first
        if len(sample) - len(sample.translate(None, _CONTROL_BYTES)) > max(1, len(sample) // 50):
            raise InputError(f"{self.name} is a binary file, not a table of text.")
        after_return = False
        for block in itertools.chain([first], blocks):
            text = block.removeprefix(b"\n") if after_return else block
            after_return = block.endswith(b"\r")
            yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """A file with the content, for libraries that seek."""
        if self._path:
            yield self._path
            return
        with tempfile.NamedTemporaryFile(prefix="longpole-") as copy:
            copy.writelines(self._all_blocks())
            copy.flush()
            yield Path(copy.name)


class _Joined(io.BytesIO):
    """Reads on into the next block when one is used up."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        super().__init__()
        self._blocks = blocks

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if size and len(data) < size:
            super().__init__(next(self._blocks, b""))
            data += super().read(size - len(data))
        return data


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKED_ENCODINGS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0:16:2], start[1:16:2]
    if odd and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if odd and all(odd) and not any(even) else None


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {format_size(MAX_BYTES)}. Use a part of it.")


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    if path == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed.")
        yield Source("standard input", sys.stdin.buffer, None)
        return
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(Path(path).open("rb"))
        except IsADirectoryError:
            advice = "Name the files in it. For a trace, first run: longpole show TRACE --samples FILE.csv"
            raise InputError(f'"{path}" is a folder. {advice}') from None
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}.") from error
        status = os.fstat(stream.fileno())
        _check_size(path, status.st_size)
        yield Source(path, stream, Path(path).resolve() if stat.S_ISREG(status.st_mode) else None)

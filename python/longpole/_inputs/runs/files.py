"""The files that some paths stand for, and their text."""

import bz2
import io
import lzma
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._inputs.source import Source, decode, open_source

MAX_BYTES = 1 << 30

_UNPACKERS: dict[str, Callable[[str], BufferedIOBase]] = {".bz2": bz2.open, ".xz": lzma.open}
_TABLE_NAME = re.compile(r"(?:\.(?:csv|tsv|tab|parquet)|(?:^|_)c?lat(?:\.\d+)?\.log)$", re.IGNORECASE)


def files_in(paths: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each file once, and whether it was named itself. Folders are searched, except for hidden names."""
    seen = set()
    for path in paths:
        is_folder = Path(path).is_dir()
        for file in _walk(Path(path)) if is_folder else [path]:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                yield file, not is_folder


def _walk(folder: Path) -> Iterator[str]:
    for child in sorted(folder.iterdir()):
        if child.name.startswith("."):
            continue
        if child.is_file():
            yield str(child)
        elif child.is_dir() and not child.is_symlink():
            yield from _walk(child)


def plain_name(path: str) -> Path:
    """The file's name without the suffix of its compression."""
    name = Path(Path(path).name)
    return name.with_suffix("") if name.suffix.lower() in (".gz", *_UNPACKERS) else name


def is_named_as_table(path: str) -> bool:
    return bool(_TABLE_NAME.search(plain_name(path).name))


@contextmanager
def open_file(path: str) -> Iterator[Source]:
    if (unpacker := _UNPACKERS.get(Path(path).suffix.lower())) is None or not Path(path).is_file():
        with open_source(path) as source:
            yield source
        return
    try:
        with unpacker(path) as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"{path} is a damaged or unreadable archive ({error}).") from error
    yield Source(path, io.BytesIO(content), None)


def text_of(source: Source) -> str:
    blocks, size = [], 0
    for block in source.lines():
        if (size := size + len(block)) > MAX_BYTES:
            raise InputError(
                f"{source.name} is larger than the limit of {format_size(MAX_BYTES)}. Use a part of it."
            )
        blocks.append(decode(block))
    text = "".join(blocks)
    return text[:-1] if source.ends_mid_line else text


def source_of(name: str, text: str) -> Source:
    return Source(name, io.BytesIO(text.encode()), None)

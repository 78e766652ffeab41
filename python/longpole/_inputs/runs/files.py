"""The files that some paths stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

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
    return name.with_suffix("") if name.suffix.lower() in (".gz", ".bz2", ".xz", ".zst") else name


def is_named_as_table(path: str) -> bool:
    return bool(_TABLE_NAME.search(plain_name(path).name))

"""What the public functions take."""

from collections.abc import Iterable
from os import PathLike, fspath

from longpole._base.files import StrPath


def several(given: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    """One name or path stands for a list of one."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(fspath(item) if isinstance(item, PathLike) else str(item) for item in items)

"""Counts, lists and other people's text, as they stand in a message."""

from collections.abc import Sequence
from typing import SupportsInt


def listing(items: Sequence[object], limit: int = 20) -> str:
    shown = ", ".join(map(str, items[:limit]))
    return f"{shown} and {len(items) - limit:,} more" if len(items) > limit else shown


def shorten(text: str) -> str:
    """Someone's text, made safe and short enough for a message."""
    printable = "".join(char if char.isprintable() else " " for char in text[:60])
    return printable + "..." * (len(text) > 60)


def counted(count: SupportsInt, one: str, many: str | None = None) -> str:
    return f"{int(count):,} {one if int(count) == 1 else many or one + 's'}"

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


def quantile_name(level: str) -> str:
    percent = f"{float(level) * 100:.10g}"
    ending = "th" if percent[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(percent[-1], "th")
    return "median" if percent == "50" else f"{percent}{ending} percentile"


def printable(label: object) -> str:
    """A label comes from a user's file, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(label)) or "(empty)"

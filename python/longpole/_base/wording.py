"""Counts, lists and other people's text, as they stand in a message."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import SupportsInt

from longpole._base.results import Caveat

Messages = Mapping[str, tuple[str, str | None]]
"""For each code, a message with a place for names, and advice."""


def listing(items: Sequence[object], limit: int = 20) -> str:
    shown = ", ".join(map(str, items[:limit]))
    return f"{shown} and {len(items) - limit:,} more" if len(items) > limit else shown


def shorten(text: str, most: int = 60) -> str:
    """Someone's text, made safe and short enough for a message."""
    printable = "".join(char if char.isprintable() else " " for char in text[:most])
    return printable + "..." * (len(text) > most)


def counted(count: SupportsInt, one: str, many: str | None = None) -> str:
    return f"{int(count):,} {one if int(count) == 1 else many or one + 's'}"


def quantile_name(level: str) -> str:
    percent = f"{float(level) * 100:.10g}"
    ending = "th" if percent[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(percent[-1], "th")
    return "median" if percent == "50" else f"{percent}{ending} percentile"


def printable(label: object) -> str:
    """A label comes from a user's file, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(label)) or "(empty)"


def suggest(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), known := list(known), n=1, cutoff=0.65)
    return (
        f'Did you mean "{close[0]}"?'
        if close
        else f"Choose from: {', '.join(known)}."
        if known
        else "There are none."
    )


def worded(messages: Messages, found: Iterable[tuple[str, str]]) -> Iterator[Caveat]:
    """One warning for each code among ``found``, which names all that have it."""
    names = list(dict.fromkeys(found))
    for code, (message, advice) in messages.items():
        if concerned := [name for its_code, name in names if its_code == code]:
            yield Caveat(code, message.format(listing(concerned, 3)), advice)

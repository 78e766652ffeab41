"""The parts of a document. The terminal and the page each draw them in their own way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]
    """The first is the header."""
    align: str
    """One ``<`` or ``>`` for each column."""
    rest: Sequence[str] = ()
    """A last row that stands for those left out. Sorting leaves it in place."""

    def of(self, total: int) -> Table:
        """With a last row that says how many of ``total`` rows are left out."""
        left = total - len(self.rows) + 1
        more = [f"and {left:,} more", *[""] * (len(self.align) - 1)]
        return Table(self.rows, self.align, more) if left > 0 else self


@dataclass(frozen=True)
class Figure:
    """Only a page shows these."""

    title: str
    caption: str
    traces: Sequence[Mapping[str, object]]
    layout: Mapping[str, object]
    wide: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False


Block = Text | Table | Figure | Section

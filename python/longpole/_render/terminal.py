"""Draws a document's blocks in the terminal."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click

from longpole._render.blocks import Block, Section, Table, Text


def drawn(blocks: Iterable[Block], indent: int = 0, gap: str = "\n\n") -> str:
    return gap.join(_drawn(blocks, indent, gap))


def _drawn(blocks: Iterable[Block], indent: int, gap: str) -> Iterator[str]:
    for block in blocks:
        match block:
            case Text(text):
                yield wrap(text, indent)
            case Table(rows, align, rest):
                yield table([*rows, rest] if rest else rows, align, indent)
            case Section(title, inner):
                heading = click.style(wrap(title, indent), bold=True)
                body = drawn(inner, indent + 2, gap)
                yield f"{heading}\n{body}" if body else heading


def wrap(text: str, indent: int = 0, hanging: int = 0) -> str:
    return textwrap.fill(
        text,
        min(shutil.get_terminal_size((100, 24)).columns, 100),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[str]], align: str, indent: int = 2) -> str:
    """Columns aligned as ``align`` says, with one ``<`` or ``>`` each. The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True))
        for row in rows
    ]
    header, *body = (" " * indent + line.rstrip() for line in lines)
    return "\n".join([click.style(header, dim=True), *body])

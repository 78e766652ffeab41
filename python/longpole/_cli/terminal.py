"""Draws a document's blocks in the terminal."""

from collections.abc import Iterable, Iterator

import click

from longpole._cli.output import table, wrap
from longpole._render.blocks import Block, Section, Table, Text


def print_blocks(blocks: Iterable[Block], spaced: bool = True) -> None:
    """Unless ``spaced`` is off, blank lines divide them."""
    gap = "\n\n" if spaced else "\n"
    click.echo(gap.join(_drawn(blocks, 0, gap)))


def _drawn(blocks: Iterable[Block], indent: int, gap: str) -> Iterator[str]:
    for block in blocks:
        match block:
            case Text(text):
                yield wrap(text, indent)
            case Table(rows, align):
                yield table(rows, align, indent)
            case Section(title, inner):
                heading = click.style(wrap(title, indent), bold=True)
                body = gap.join(_drawn(inner, indent + 2, gap))
                yield f"{heading}\n{body}" if body else heading

"""How every command prints: the answer to stdout, warnings to stderr."""

import json
import shutil
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, TypeVar

import click

from longpole._base.results import Caveat, Result

P = ParamSpec("P")
R = TypeVar("R")
"""The exit code under --fail-on-regression."""


def output_options(command: Callable[P, R]) -> Callable[P, R]:
    """Adds ``--json``, which arrives as ``as_json``, and ``--debug``."""
    debug = click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
    as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
    return as_json(debug(command))


def print_json(result: Result) -> None:
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))


def print_warnings(warnings: Iterable[Caveat]) -> None:
    for warning in warnings:
        click.echo(wrap(f"warning: {warning}", hanging=9), err=True)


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

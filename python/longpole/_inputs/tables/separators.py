"""Works out what separates the cells of a table, from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from longpole._base.errors import InputError
from longpole._base.wording import shorten
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import PREVIEW_ROWS
from longpole._native import split_rows

BLANKS = " "
NONE = ""
MAX_COLUMNS = 10_000

# A comma or a space may also stand inside a number, so they come last.
_SEPARATORS = ("\t", ";", "|", ",", NONE, BLANKS)
_DECLARATION = re.compile(r'"?sep=([\t -~])"?[,;\t]*\n', re.IGNORECASE)


class Row(NamedTuple):
    line: int
    """Counted from 0."""
    is_comment: bool
    cells: list[str]


def split(text: str, separator: str) -> list[Row]:
    return [Row(*row) for row in split_rows(text, separator, PREVIEW_ROWS)]


def rows_with_numbers(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if not row.is_comment and any(map(cells.is_value, row.cells))]


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of cells. In a tie the later rows win, since titles come first."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_separator(name: str, text: str, decimal: str | None, column_chosen: bool) -> str:
    if declared := _DECLARATION.match(text):
        return declared[1]
    scores = {}
    for separator in _SEPARATORS:
        if separator in text and (rows := rows_with_numbers(split(text, separator))):
            width = usual_width(rows)
            if width > MAX_COLUMNS:
                raise InputError(f"{name} has over {MAX_COLUMNS:,} columns. Put one sample on each line.")
            if width > 1 or separator == NONE:
                scores[separator] = sum(len(row.cells) == width for row in rows)
    # A wrong separator can fit a few rows more than the right one, by finding numbers in titles.
    best = next((mark for mark, score in scores.items() if score >= max(scores.values()) / 2), NONE)
    if best not in (",", NONE) or not scores:
        return best if scores else next((mark for mark in "\t;," if mark in text), NONE)
    lines = [row for row in split(text, NONE) if not row.is_comment]
    whole = rows_with_numbers(lines)
    if best == NONE:
        two_columns = BLANKS in scores and all(re.fullmatch(r"\d+ \d{3}\S*", row.cells[0]) for row in whole)
        return BLANKS if two_columns else NONE
    if len(whole) < scores[","] or '",' in text or ',"' in text:
        return ","
    return NONE if _commas_are_in_numbers(name, lines, whole, decimal, column_chosen) else ","


def _commas_are_in_numbers(
    name: str, lines: list[Row], whole: list[Row], decimal: str | None, column_chosen: bool
) -> bool:
    """Tells whether lines like 12,5 are one number or two."""
    above = [row.cells[0] for row in lines if row.line < whole[0].line]
    if above and re.search(r",(?![^(\[]*[)\]])", above[-1]):
        return False
    numbers = [row.cells[0] for row in whole]
    if any("," not in number or re.search(r",0\d", number) for number in numbers):
        return True
    if decimal == "," or (above and headers.role_of(above[-1]) and not _is_numbered(numbers)):
        return True
    if column_chosen or _is_numbered(numbers):
        return False
    if above:
        return True
    raise InputError(
        f'{name}, line {whole[0].line + 1}: "{shorten(numbers[0])}" could be one number or two columns. '
        'Say --decimal "," for a decimal comma, or name a column with --column.'
    )


def _is_numbered(lines: list[str]) -> bool:
    return len(lines) >= 5 and cells.counts_rows([line.partition(",")[0] for line in lines])

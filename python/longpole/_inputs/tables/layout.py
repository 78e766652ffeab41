"""Finds the header and the first row of data among titles, comments and rows of units."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from longpole._base.errors import InputError
from longpole._base.wording import counted, shorten
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.separators import BLANKS, NONE, Row, rows_with_numbers, split, usual_width
from longpole._inputs.tables.table import Column

TOTALS = ("total", "totals", "subtotal", "grand total", "sum")

_RULE = re.compile(r"[-=+|:_*~\s,;─━]{3,}|```\w*")
_FAILURE = re.compile(r"time[d ]*out|err(or)?|fail(ed|ure)?|#.*[!?]|[<>~].*", re.IGNORECASE)
_SPOILT_NUMBER = re.compile(r"(?:\S+ )?\W?\d[\d.,:]*(?:\W*| ?[a-zµ]?s)")
_NUMBER_IN_TEXT = re.compile(r"\w=\d|\w: ?\d[\d.]* ?[mnuµ]?s\b|[a-z] \d+\.\d+ \w")
_LABEL = re.compile(r"\D+[:=]")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d\S*)?")


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    widths: tuple[int, int]
    """The fewest and the most cells that a row of data has."""
    first_line: int
    """Where the data begins, counted from 0."""
    heading: tuple[list[str], ...]
    """The cells of the rows above the data, which stand again where files were joined."""


def is_rule(text: str) -> bool:
    """Whether a line is only drawn, like ----+---- or the fence around pasted text."""
    return bool(_RULE.fullmatch(text))


def _is_decoration(row: Row) -> bool:
    return is_rule(" ".join(row.cells)) or (
        row.line == 0 and "".join(row.cells[:1]).lower().startswith("sep=")
    )


def is_summary(row: Sequence[str]) -> bool:
    return next(filter(None, row), "").lower().removesuffix(":") in TOTALS + headers.STATISTICS


def find_layout(name: str, text: str, separator: str, column_chosen: bool) -> Layout:
    everything = [row for row in split(text, separator) if not _is_decoration(row)]
    rows = [row for row in everything if not row.is_comment]
    if not (with_numbers := rows_with_numbers(rows)):
        raise InputError(_why_no_numbers(name, rows))
    width = usual_width(with_numbers)
    full = [row for row in with_numbers if len(row.cells) == width]
    # The first row may be a header, and so says nothing about what the columns hold.
    below = list(zip(*(row.cells for row in full[1:] or full), strict=True))
    numeric = [at for at, of in enumerate(below) if cells.is_numeric(of) or all(map(cells.is_value, of))]
    start = _first_data_row(rows, full, numeric, width)
    body = [row.cells for row in full if row.line >= rows[start].line]
    body = [row for row in body if not is_summary(row)] or body
    previews = [tuple(row[at] for row in body) for at in range(width)]

    above = rows[:start]
    units = above.pop().cells if len(above) > 1 and _is_units_row(above[-1].cells, above[-2].cells) else []
    names = _names(name, text, above[-1], separator, previews) if above else None
    if names is None and (
        comments := [row for row in everything if row.is_comment and row.line < rows[start].line]
    ):
        names = _names_in_comment(text.split("\n")[comments[-1].line], separator, previews)
    names = headers.unambiguous(names or [""] * width)
    if len(units) != len(names):
        units = _spread(units, previews, len(names))
    previews += [()] * (len(names) - width)
    columns = [
        Column(at, title, previews[at], headers.known_unit(units[at]) or headers.unit_in(title))
        for at, title in enumerate(names)
        # Markdown draws a bar at both edges.
        if separator != "|" or title or any(previews[at])
    ]
    if not column_chosen and (cause := _why_irregular(columns, separator, rows, start)):
        raise InputError(f"{name} is no regular table: {cause}. If it has a column of values, give --column.")
    filled = max(at for at, title in enumerate(names) if at < width and (title or any(previews[at])))
    heading = tuple(row.cells for row in rows[:start])
    return Layout(tuple(columns), (filled + 1, len(names)), rows[start].line, heading)


def _why_irregular(columns: list[Column], separator: str, rows: list[Row], start: int) -> str | None:
    """A program's messages have numbers in them too, and often in the same places."""
    # A title may be long, but not above a few rows, or above columns that neither marks nor names make plain.
    doubts = [separator in (BLANKS, NONE), len(rows) - start < 3, not any(c.role or c.unit for c in columns)]
    if start > max(2, len(rows) - start) and sum(doubts) > 1:
        return "most of its lines are not rows"
    texts = [one for one in columns if not (one.is_numeric or one.mostly(headers.known_unit))]
    words = [one for one in texts if len({*one.preview}) == 1 and separator == BLANKS]
    figures = [one for one in columns if one.is_numeric and not cells.counts_rows(one.preview)]
    hides_numbers = any(one.mostly(_NUMBER_IN_TEXT.search) for one in texts if one not in words)
    # In "MemFree: 123", each line is another quantity.
    is_list = any(
        len({*one.preview}) == len(one.preview) > 1 and one.mostly(_LABEL.fullmatch) for one in texts
    )
    is_log = hides_numbers or is_list or len(words) > 2 or (len(words) > 1 and len(figures) > 1)
    if is_log and not any(one.name for one in columns):
        return f'it has no header, and lines like "{shorten(" ".join(rows[start].cells))}"'
    return None


def _spread(units: list[str], previews: list[tuple[str, ...]], width: int) -> list[str]:
    """A row of units that skips cells can be placed only if there is one for each column of numbers."""
    numeric = [at for at, preview in enumerate(previews) if cells.is_numeric(preview)]
    placed = dict(zip(numeric, units, strict=True)) if len(units) == len(numeric) else {}
    return [placed.get(at, "") for at in range(width)]


def _why_no_numbers(name: str, rows: list[Row]) -> str:
    if not rows:
        return f"{name} is empty: it has no rows of data."
    if len(rows) == 1:
        return f'{name} has no rows of data, only "{shorten(", ".join(rows[0].cells))}".'
    return (
        f'{name} has no column of numbers. Line {rows[1].line + 1} is "{shorten(", ".join(rows[1].cells))}".'
    )


def _first_data_row(rows: list[Row], full: list[Row], numeric: list[int], width: int) -> int:
    def is_header(row: Row) -> bool:
        is_named = len(row.cells) == width and any(headers.role_of(row.cells[at]) for at in numeric)
        return is_named and not _is_spoilt_data(row, numeric, width, below_text=True)

    start = rows.index(full[0])
    # A row like "Runs,100" above the header has a number too.
    header = next(
        (at for at, row in enumerate(rows[:-1][: start + min(len(full) // 2 + 1, 20)]) if is_header(row)), -1
    )
    if header >= start and width > 1:
        return header + 1
    if len(full) > 1 and _is_numbered_header(full[0].cells, [row.cells for row in full[1:]]):
        return start + 1
    # A row of data that lacks its numbers must not pass for the header or a title.
    while start and _is_spoilt_data(rows[start - 1], numeric, width, below_text=start > 1):
        start -= 1
    return start


def _is_numbered_header(first: list[str], rest: list[list[str]]) -> bool:
    """pandas names columns 0, 1, 2... when they have no names."""
    names = first[1:] if first[0] == "" else first
    if names != [str(number) for number in range(len(names))]:
        return False
    if first[0] == "":
        return all(row[0] for row in rest)
    return all("." in row[-1] and cells.number_in(row[-1]) for row in rest)


def _is_spoilt_data(row: Row, numeric: list[int], width: int, below_text: bool) -> bool:
    if len(row.cells) != width:
        numbers = sum(map(cells.is_number, row.cells))
        return below_text and numbers >= max(len(numeric), 1) and abs(len(row.cells) - width) == 1
    values = [row.cells[at] for at in numeric]
    if _holds_units(row.cells) or (width > 1 and not any(values) and not below_text):
        return False
    texts = [value for value in values if cells.is_text(value) and not _FAILURE.fullmatch(value)]
    return all(_is_spoilt_number(text, below_text) for text in texts)


def _is_spoilt_number(text: str, below_text: bool) -> bool:
    """Like "about 12.5" or "1:30". With nothing above it, "Run 7" is more likely a title."""
    text = unicodedata.normalize("NFKC", text)
    if not _SPOILT_NUMBER.fullmatch(text) or (headers.role_of(text) and not headers.unit_in(text)):
        return False
    return below_text or "." in text or text[0].isdigit()


def _holds_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip("-()[] ")]
    return any(map(headers.known_unit, filled)) and all(
        headers.known_unit(cell) or len(cell) < 4 for cell in filled
    )


def _is_units_row(row: list[str], above: list[str]) -> bool:
    """A header like "n,ms" below a title holds units too."""
    if not _holds_units(row) or len(row) > len(above):
        return False
    is_named = all(title or not unit for title, unit in zip(above, row, strict=False))
    return is_named and (len(row) > 1 or bool(headers.role_of(above[0])))


def _names(
    name: str, text: str, row: Row, separator: str, previews: list[tuple[str, ...]]
) -> list[str] | None:
    """The row's cells as one name per column, or None if the row is a title."""
    width, names = len(previews), row.cells
    if separator == BLANKS:
        aligned = _align(text.split("\n")[row.line], previews)
        if aligned or len(names) == width or sum(bool(headers.role_of(cell)) for cell in names) < 2:
            return aligned
    elif len(names) == 1 < width or (not any(names[1:]) and width > 1 and any(previews[1])):
        return None
    elif len(names) > width and sum(map(cells.is_number, names)) > len(names) / 2:
        raise InputError(f"{name} is no regular table: line {row.line + 1} has more cells than those below.")
    elif len(names) >= width:
        return names
    elif len(names) == width - 1 and cells.counts_rows(previews[0]):
        return ["", *names]
    elif not any(any(preview) for preview in previews[len(names) :]):
        return names + [""] * (width - len(names))
    hint = " If the commas are decimal, separate the columns with semicolons." * (separator == ",")
    raise InputError(
        f"{name}, line {row.line + 1}: the header has {counted(len(names), 'name')}, "
        f"but the rows below have {counted(width, 'cell')}.{hint}"
    )


def _names_in_comment(line: str, separator: str, previews: list[tuple[str, ...]]) -> list[str] | None:
    """NumPy and gnuplot put the header in a comment."""
    line = line.lstrip("# \t")
    if separator == BLANKS:
        names = _align(line, previews) or []
    else:
        names = next((row.cells for row in split(line + "\n", separator)), [])
    is_header = len(names) == len(previews) and not any(map(cells.is_number, names))
    # Any comment fits a table of one column.
    return names if is_header and (separator != NONE or not re.search(r"\d", line)) else None


def _align(line: str, previews: list[tuple[str, ...]]) -> list[str] | None:
    """Matches a header to columns that blanks separate, though names and cells may hold blanks too."""
    # In "12.5 ms" and "2024-01-02 10:00", the second part has no name of its own.
    is_second = [all(map(headers.known_unit, some)) or all(map(_CLOCK.fullmatch, some)) for some in previews]
    unnamed = {at for at in range(1, len(previews)) if is_second[at]}
    readings = (re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', line), re.split(r"\s{2,}|\t", line.strip()))
    index = {0} if cells.counts_rows(previews[0]) or line[:1].isspace() else set()
    for extra in (set(), unnamed, index | unnamed):
        for reading in readings:
            if len(reading) + len(extra) == len(previews):
                given = (name.strip('"') for name in reading)
                return ["" if at in extra else next(given) for at in range(len(previews))]
    return None

"""A text as a table, once its dates are single cells and its durations are numbers."""

import csv
import io
import re
from itertools import pairwise

from longpole._inputs.runs.options import ReadOptions
from longpole._inputs.source import Source
from longpole._inputs.tables import headers
from longpole._inputs.tables.separators import BLANKS, find_separator, split
from longpole._inputs.tables.text import TextTable

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_CLOCK = r"\d\d?:\d\d[:.\d]*"
_SUFFIX = r"(?: (?:[AP]M|[-+]\d\d:?\d\d|UTC|[A-Z]{2,4}T)\b)"
# What `date` prints, and its relatives. A bare date and time are two columns, which are joined later.
_SPACED_DATE = re.compile(
    rf'(?<![\w"]){_WEEKDAY}(?:{_MONTH} +\d\d? {_CLOCK}{_SUFFIX}* \d{{4}}'
    rf"|(?:\d\d? {_MONTH}|{_MONTH} +\d\d?,?) \d{{4}}(?: {_CLOCK}{_SUFFIX}*)?"
    rf'|\d+[-/.]\d+[-/.]\d+ {_CLOCK}{_SUFFIX}+)(?![\w".])'
)
_DURATION = re.compile(r"(?:(\d{1,4})-)?(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?)")


def open_table(name: str, text: str, options: ReadOptions) -> TextTable:
    chosen = bool(options.columns or options.time_column)
    text = _with_seconds(text)
    lines = Source(name, io.BytesIO(text.encode()))
    if (
        _SPACED_DATE.search(lines.head)
        and find_separator(name, lines.head, options.decimal, chosen) == BLANKS
    ):
        lines = Source(name, io.BytesIO(_SPACED_DATE.sub(r'"\g<0>"', text).encode()))
    return TextTable(lines, options.decimal, chosen)


def _with_seconds(text: str) -> str:
    """Slurm and spreadsheets write a duration like a time of day, and only its column's name tells."""
    for separator in "\t;|,":
        rows = [row.cells for row in split(text[:20_000] + "\n", separator) if len(row.cells) > 1]
        timed = {
            at
            for above, below in pairwise(rows)
            for at, (title, cell) in enumerate(zip(above, below, strict=False))
            if _DURATION.fullmatch(cell) and _names_a_duration(title)
        }
        if timed:
            return _rewritten(text, separator, timed)
    return text


def _names_a_duration(title: str) -> bool:
    words = set(headers.words(title))
    is_clock = bool(words & {"local", "utc", "day", "submit", "finish", "of"})
    return bool(words & {"elapsed", "walltime"}) or (
        headers.role_of(title) is headers.Role.DURATION and not is_clock
    )


def _rewritten(text: str, separator: str, timed: set[int]) -> str:
    def in_seconds(cell: str) -> str:
        if not (found := _DURATION.fullmatch(cell.strip())):
            return cell
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
        # With no decimal mark, it suits a table of either kind.
        return f"{round((days * 86400 + hours * 3600 + minutes * 60 + seconds) * 1e6)}e-6 s"

    out = io.StringIO()
    try:
        csv.writer(out, delimiter=separator, lineterminator="\n").writerows(
            [in_seconds(cell) if at in timed else cell for at, cell in enumerate(row)]
            for row in csv.reader(io.StringIO(text), delimiter=separator)
        )
    except csv.Error:
        return text  # the reader of tables says what is wrong with it
    return out.getvalue()

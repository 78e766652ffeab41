"""A text as a table, where blanks may both separate the columns and stand inside the dates."""

import re

from longpole._formats.outputs.files import source_of
from longpole._formats.outputs.options import ReadOptions
from longpole._formats.separators import BLANKS, find_separator
from longpole._formats.text_table import Text, TextTable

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


def open_table(name: str, text: str, options: ReadOptions) -> TextTable:
    chosen = bool(options.columns or options.time_column)
    lines = Text(source_of(name, text))
    if (
        _SPACED_DATE.search(lines.head)
        and find_separator(name, lines.head, options.decimal, chosen) == BLANKS
    ):
        lines = Text(source_of(name, _SPACED_DATE.sub(r'"\g<0>"', text)))
    return TextTable(lines, options.decimal, chosen)

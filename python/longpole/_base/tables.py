"""Tables for spreadsheets."""

import csv
import io
import math
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Numbers keep all their digits. Text that would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out).writerows([_cell(value) for value in row] for row in rows)
    return out.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else None
    if isinstance(value, str) and _looks_like_formula(value):
        return f"'{value}"
    return value


def _looks_like_formula(text: str) -> bool:
    return text.lstrip(" '").startswith(_FORMULA_STARTS)


def unguarded(cell: str) -> str:
    """The text that ``csv_text`` was given for this cell."""
    return cell.removeprefix("'") if _looks_like_formula(cell) else cell

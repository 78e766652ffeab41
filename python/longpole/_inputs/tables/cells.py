"""What a few cells of a column say about it, and how a cell becomes a label."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Label, Labels
from longpole._inputs.tables.headers import known_unit
from longpole._native import parse_cell

_EITHER_MARK = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}(?![\deE.,])")
_WHOLE = re.compile(r"[-+]?\d{1,30}")
DURATION = re.compile(r"(?:(\d{1,4})-)?(\d{1,6}):(\d\d):(\d\d(?:[.,]\d+)?)")
_DECIMAL = re.compile(r"[-+]?\d[\d.,\s]*(?:[eE][-+]\d+)?")


def number_in(cell: str) -> float | None:
    """The cell's value under either decimal mark: NaN if it is missing, None if it is text."""
    parsed = parse_cell(cell, ".") or parse_cell(cell, ",")
    return parsed[0] if parsed and (not parsed[1] or known_unit(parsed[1])) else None


@lru_cache(maxsize=4096)
def is_number(cell: str) -> bool:
    number = number_in(cell)
    return number is not None and not math.isnan(number)


@lru_cache(maxsize=4096)
def is_text(cell: str) -> bool:
    return number_in(cell) is None


def is_value(cell: str) -> bool:
    """A number, or a time like 1:02:30."""
    return is_number(cell) or bool(DURATION.fullmatch(cell))


def is_numeric(cells: Sequence[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers > 0 and numbers >= sum(map(is_text, cells))


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether the cells run 0, 1, 2... or 1, 2, 3..."""
    return len(cells) > 1 and any(
        all(cell == str(row) for row, cell in enumerate(cells, first)) for first in (0, 1)
    )


def only_rises(cells: Sequence[str]) -> bool:
    numbers = [number for cell in cells if (number := number_in(cell)) is not None]
    return len(numbers) > 1 and all(before <= after for before, after in pairwise(numbers))


def is_wrapped(values: Any) -> Any:
    """A small negative number, such as a failure's -1, after it was printed as an unsigned one."""
    return (values == 2**32 - 1) | (abs(values / 2**64 - 1) < 1e-5) | (abs(values / 2**63 - 1) < 1e-5)


def has_either_mark(cell: str) -> bool:
    """Whether the cell is like 1,234 or 1.234, where the mark may be a decimal one or group thousands."""
    return bool(_EITHER_MARK.match(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that reads with only one of the two."""
    for cell in cells:
        point, comma = parse_cell(cell, "."), parse_cell(cell, ",")
        if (point is None) != (comma is None):
            return "." if point else ","
    return None


def label_of(cell: object, decimal: str | None = None) -> Label:
    """A whole number becomes an int, a missing value "", and other text stays text."""
    if isinstance(cell, float) and not math.isinf(cell):
        return "" if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    text = "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip("\0").strip()
    if _WHOLE.fullmatch(text):
        return int(text)
    parsed = parse_cell(text, decimal) if _DECIMAL.fullmatch(text) else None
    return int(parsed[0]) if parsed and parsed[0].is_integer() else text


def make_labels(names: Iterable[Label], codes: NDArray[np.integer]) -> Labels:
    """Labels in which equal names share a code."""
    distinct: dict[Label, int] = {}
    merged = [distinct.setdefault(name, len(distinct)) for name in names]
    code_type = np.min_scalar_type(max(len(distinct) - 1, 0))
    if len(distinct) == len(merged):
        return Labels(tuple(distinct), codes.astype(code_type, copy=False))
    return Labels(tuple(distinct), np.array(merged, code_type)[codes])


def constant_label(name: Label, count: int) -> Labels:
    return Labels((name,), np.zeros(count, np.uint8))


def rows_named(labels: Labels, wanted: Iterable[Label]) -> NDArray[np.bool_]:
    chosen = set(wanted)
    rows: NDArray[np.bool_] = np.array([name in chosen for name in labels.names], bool)[labels.codes]
    return rows


def take_rows(labels: Labels, keep: NDArray[np.bool_]) -> Labels:
    """The labels of the kept rows, without the names that no longer occur."""
    codes = labels.codes[keep]
    used = np.zeros(len(labels.names), bool)
    used[codes] = True
    names = tuple(name for name, occurs in zip(labels.names, used, strict=True) if occurs)
    return Labels(names, (np.cumsum(used) - 1).astype(codes.dtype)[codes])

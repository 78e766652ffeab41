"""Tables that are already in memory: lists, NumPy arrays, and pandas series and frames."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.samples import Labels
from longpole._base.units import SECONDS_PER
from longpole._inputs.source import check_length
from longpole._inputs.tables import cells, headers
from longpole._inputs.tables.table import PREVIEW_ROWS, Column, Loaded, Numbers, numbers_in

Cells = NDArray[Any] | Labels


class ArrayTable:
    def __init__(
        self,
        name: str,
        columns: Sequence[Column],
        fetch: Callable[[Column], Cells],
        decimal: str | None = None,
    ) -> None:
        self.name = name
        self.columns = columns
        self._fetch = fetch
        self._decimal = decimal

    @classmethod
    def of(cls, name: str, arrays: Sequence[tuple[str, Cells]], decimal: str | None = None) -> "ArrayTable":
        columns = [describe(index, title, array) for index, (title, array) in enumerate(arrays)]
        for _, array in arrays:
            check_length(name, len(array.codes if isinstance(array, Labels) else array))
        return cls(name, columns, lambda column: arrays[column.index][1], decimal)

    def load(self, numbers: Sequence[Column], labels: Sequence[Column]) -> Loaded:
        return Loaded(
            numbers={column: self._numbers(column) for column in numbers},
            labels={column: _as_labels(self._fetch(column)) for column in labels},
            place_of=lambda row: f"position {row}",
        )

    def _numbers(self, column: Column) -> Numbers:
        array = self._fetch(column)
        if not isinstance(array, Labels):
            if array.dtype.kind == "m":
                return Numbers(array / np.timedelta64(1, _timedelta_unit(array)))  # type: ignore[call-overload]
            if array.dtype.kind in "fiu":
                with np.errstate(over="ignore"):
                    return Numbers(np.array(array, np.float64))
        return numbers_in(_as_labels(array), column, self._decimal, self.name, "position {}".format)


def describe(index: int, name: str, array: Cells) -> Column:
    unit = headers.unit_in(name)
    if isinstance(array, Labels):
        first: Any = [array.names[code] for code in array.codes[:PREVIEW_ROWS]]
    elif array.dtype.kind == "m":
        first, unit = array[:PREVIEW_ROWS].astype(np.int64), _timedelta_unit(array)
    else:
        first = array[:PREVIEW_ROWS]
    return Column(index, name, tuple(_text(cell) for cell in first), unit)


def _text(cell: object) -> str:
    return str(cell).encode(errors="replace").decode()


def _timedelta_unit(array: NDArray[Any]) -> str:
    unit, _ = np.datetime_data(array.dtype)
    if unit in ("Y", "M", "generic", "as"):
        raise InputError(f"times of type {array.dtype} cannot be converted to seconds.")
    return unit if unit in SECONDS_PER else "s"


def _as_labels(array: Cells) -> Labels:
    if isinstance(array, Labels):
        return array
    if array.dtype.kind in "fiub":
        names, codes = np.unique(array, return_inverse=True)
        return cells.make_labels(map(cells.label_of, names.tolist()), codes)
    known: dict[str, int] = {}
    texts = ("" if cell is None or str(cell) in ("nan", "<NA>") else str(cell) for cell in array)
    codes = np.fromiter((known.setdefault(text, len(known)) for text in texts), np.uint32, len(array))
    return cells.make_labels((cells.label_of(_text(text)) for text in known), codes)


def table_of(data: Any, decimal: str | None) -> ArrayTable:
    """pandas is recognised by its shape, so that it need not be imported."""
    if isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items")):
        arrays = [(_name(title), _as_array(column)) for title, column in data.items()]
    elif (array := _as_array(data)).dtype.names:
        arrays = [(title, _as_array(array[title])) for title in array.dtype.names]
    elif array.ndim == 2 and len(array) != 1:
        arrays = [("", column) for column in array.T]
    else:
        arrays = [(_name(getattr(data, "name", None)), array[0] if array.ndim == 2 else array)]
    if any(array.ndim != 1 for _, array in arrays) or len({len(array) for _, array in arrays}) > 1:
        raise InputError("the data must be a path, a list of numbers, or columns of one length.")
    if not arrays or not len(arrays[0][1]):
        raise InputError("the data is empty.")
    return ArrayTable.of("the data", arrays, decimal)


def _name(title: object) -> str:
    return _text(title) if isinstance(title, str) else ""


def _as_array(data: Any) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray) and not data.dtype.names:
        if data.dtype.kind == "m":
            return np.asarray(data.filled(np.timedelta64("NaT")))
        return np.where(np.ma.getmaskarray(data), np.nan if data.dtype.kind in "fiu" else None, data.data)  # type: ignore[arg-type]
    try:
        array = np.asanyarray(data) if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    except (ValueError, TypeError) as error:
        raise InputError("the data must be a list of numbers, or rows of one length.") from error
    if array.dtype != object or array.ndim != 1:
        return array
    kinds = {type(cell) for cell in array} - {type(None)}
    if kinds and all(issubclass(kind, datetime.timedelta) for kind in kinds):
        return np.array([None if cell is None else f"{cell.total_seconds()!r} s" for cell in array], object)
    return array

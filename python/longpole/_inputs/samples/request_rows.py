"""For a format that is no table, and gives its requests one by one."""

from array import array
from collections.abc import Sequence

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats, Label
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells
from longpole._inputs.tables.arrays import ArrayTable, Cells
from longpole._inputs.tables.table import Table, find_column, require_column


class RequestRows:
    """Every row has the same labels. "op" and "bytes" are kept apart, and an "error" marks a failure."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seconds, self._starts = array("d"), array("d")
        self._labels: dict[str, tuple[dict[Label, int], array[int]]] = {}

    def __len__(self) -> int:
        return len(self._seconds)

    @property
    def seconds(self) -> Floats:
        return np.array(self._seconds)

    def add(self, seconds: float, start: float = np.nan, **labels: Label) -> None:
        self._seconds.append(seconds)
        self._starts.append(start)
        for name, label in labels.items():
            known, codes = self._labels.get(name) or self._labels.setdefault(name, ({}, array("I")))
            codes.append(known.setdefault(label, len(known)))

    def samples(self, request: Request, warnings: Sequence[Caveat] = ()) -> tuple[Table, Schema]:
        if not len(self):
            raise InputError(f"{self._name} holds no request that was timed.")
        starts = np.array(self._starts)
        order = np.argsort(starts, kind="stable")
        columns: list[tuple[str, Cells]] = [
            ("seconds", self.seconds[order]),
            ("start", starts[order] - starts.min()),
        ]
        for name, (known, codes) in self._labels.items():
            columns.append((name, cells.make_labels(known, np.array(codes)[order])))
        table = ArrayTable.of(self._name, columns)
        values = require_column(table, request.column or "seconds")
        return table, Schema(
            values,
            values.unit,
            {kind: require_column(table, kind) for kind in ("op", "bytes") if kind in self._labels},
            starts=table.columns[1],
            errors=find_column(table, "error"),
            traits={"entries": "requests"},
            warnings=tuple(warnings),
        )


def coarse_clock(name: str, seconds: Floats, tick: float, advice: str) -> list[Caveat]:
    """For times that are differences of a clock that was printed with few digits."""
    low, high = np.quantile(seconds, [0.1, 0.9]) if len(seconds) else (np.inf, np.inf)
    steps = f"{name} gives times in steps of {tick * 1000:g} ms"
    if high < tick / 2:
        raise InputError(f"{steps}, and nearly all requests took less. {advice}")
    message = f"{steps}, and many requests took under 20 steps. One that took less than a step may be 0."
    return [Caveat("coarse_clock", message, advice)] if low < 20 * tick else []

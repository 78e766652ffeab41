"""Response times in memory, whichever file or array they came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat

Floats = NDArray[np.float64]
Label = str | int | float
Rows = NDArray[np.intp] | slice

AGGREGATES = ("window_averages", "phases_not_requests", "totals_not_requests")
"""The warnings that each value sums up many requests."""


@dataclass(frozen=True)
class Labels:
    """A column with few distinct values: row ``i`` holds ``names[codes[i]]``."""

    names: tuple[Label, ...]
    codes: NDArray[np.unsignedinteger]


@dataclass(frozen=True)
class Attempts:
    """How each request ended, and when it began. A request that has no value has 0 in its place."""

    failed: NDArray[np.bool_]
    """With an error, or by timing out."""
    blank: NDArray[np.bool_]
    """No value, and no error to say why."""
    clock: Floats
    """Grows with time, also from one file to the next. NaN where the input does not say."""

    @classmethod
    def joined(cls, parts: Sequence["Attempts"]) -> "Attempts":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Samples:
    """Finite values in the order read. Every array has one entry per value."""

    values: Floats
    unit: str | None = None
    """A key of ``units.SECONDS_PER``, or another unit as the user spelled it."""
    labels: Mapping[str, Labels] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()
    """The labels that tell unlike things apart, such as operation and size. These are never pooled."""
    rounds: NDArray[np.int64] | None = None
    """Rows that started together share a number. Different files never do."""
    starts: Floats | None = None
    """When each request began, in seconds. Absent unless all rows count from one origin."""
    lags: Floats | None = None
    """How long after the first of its round each request began, in the values' unit."""
    timed_out: NDArray[np.bool_] | None = None
    """Rows whose value is only a lower bound."""
    attempts: Attempts | None = None
    """Only on request. The rows that failed or have no value are then kept."""
    column: str = ""
    """The name of the column that the values came from, if it has one."""
    sources: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    """How and where the samples were measured, if their file says."""
    warnings: tuple[Caveat, ...] = ()


def refuse_aggregates(samples: Samples, command: str, codes: Collection[str] = AGGREGATES) -> None:
    for found in samples.warnings:
        if found.code in codes:
            raise InputError(f"{found.message} {command} needs single requests. {found.advice}")


def partition(columns: Mapping[str, Labels]) -> list[tuple[Mapping[str, Label], Rows]]:
    """The rows that share each combination of labels, in their order."""

    def key_of(row: int) -> Mapping[str, Label]:
        return {name: column.names[column.codes[row]] for name, column in columns.items()}

    varying = [column.codes for column in columns.values() if len(column.names) > 1]
    if not varying:
        return [(key_of(0), slice(None))]
    order = np.lexsort(varying)
    differs = np.zeros(len(order) - 1, dtype=bool)
    for codes in varying:
        differs |= np.diff(codes[order]) != 0
    return [(key_of(rows[0]), rows) for rows in np.split(order, np.flatnonzero(differs) + 1)]

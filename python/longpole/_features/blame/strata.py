"""Ranks and ratios within strata: sets of rows that differ in nothing but who served them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole import _native
from longpole._base.samples import Floats
from longpole._models.rank_tests import Codes, renumbered

_FIRST_ROWS = 50_000


def combined(columns: Iterable[NDArray[Any]], length: int) -> Codes:
    """One code, from zero up, for each combination that occurs."""
    codes, count = np.zeros(length, np.intp), 1
    for column in columns:
        if (span := int(column.max()) + 1) > 1:
            codes = renumbered(codes * span + column if count > 1 else column.astype(np.intp, copy=False))
            count = int(codes.max()) + 1
    return codes


def levels(values: Floats, strata: Codes) -> Floats:
    """Each value's middle rank within its stratum, between zero and one. Ties share theirs."""
    return _native.levels(*_contiguous(values, strata), int(strata.max(initial=0)) + 1)


def medians(values: Floats, codes: Codes, count: int) -> Floats:
    """The median for each code, of at least ``count``, or NaN where it has no values."""
    return _native.medians(*_contiguous(values, codes), max(count, int(codes.max(initial=-1)) + 1))


def _contiguous(values: Floats, codes: Codes) -> tuple[Floats, Codes]:
    return np.ascontiguousarray(values, np.float64), np.ascontiguousarray(codes, np.intp)


def rows_where(marks: NDArray[np.bool_]) -> NDArray[np.bool_] | slice:
    """An index that copies nothing if every row is marked."""
    return slice(None) if marks.all() else marks


def relative(values: Floats, strata: Codes, healthy: NDArray[np.bool_]) -> Floats:
    """Each value over the median of its stratum's healthy rows. NaN where that is missing or zero."""
    rows = rows_where(healthy)
    typical = medians(values[rows], strata[rows], int(strata.max()) + 1)
    return values / np.where(typical > 0, typical, np.nan)[strata]


def stretches(members: Codes) -> Codes:
    """Spans of time in which each member has about eight requests, if they take turns."""
    length = 8 * np.count_nonzero(np.bincount(members))
    return np.repeat(np.arange(len(members) // length + 1), length)[: len(members)]


def has_peers(members: Codes, strata: Codes) -> NDArray[np.bool_]:
    """The rows whose stratum holds some other member too."""
    count = int(strata.max()) + 1
    if _are_shared(members[:_FIRST_ROWS], strata[:_FIRST_ROWS], count).all():  # as is usual
        return np.ones(len(strata), bool)
    return _are_shared(members, strata, count)[strata]


def _are_shared(members: Codes, strata: Codes, count: int) -> NDArray[np.bool_]:
    some_member = np.zeros(count, np.intp)
    some_member[strata] = members
    return np.bincount(strata, members != some_member[strata], count) > 0

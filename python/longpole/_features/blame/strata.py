"""Ranks and ratios within strata: sets of rows that differ in nothing but who served them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats
from longpole._models.rank_tests import Codes


def combined(columns: Iterable[NDArray[Any]], length: int) -> Codes:
    """One code, from zero up, for each combination that occurs."""
    codes = np.zeros(length, np.intp)
    for column in columns:
        if (span := int(column.max()) + 1) > 1:
            codes = np.unique(codes * span + column, return_inverse=True)[1]
    return codes


def _by_code_and_value(values: Floats, codes: Codes) -> Codes:
    """As ``np.lexsort``, but several times quicker: numpy has a radix sort for small integers."""
    order = np.argsort(values)
    small = codes[order].astype(np.min_scalar_type(codes.max(initial=0)))
    return order[np.argsort(small, kind="stable")]


def levels(values: Floats, strata: Codes) -> Floats:
    """Each value's middle rank within its stratum, between zero and one. Ties share theirs."""
    order = _by_code_and_value(values, strata)
    sorted_strata, sorted_values = strata[order], values[order]
    new_run = np.r_[True, (np.diff(sorted_strata) != 0) | (np.diff(sorted_values) != 0)]
    firsts = np.flatnonzero(new_run)
    middles = (firsts + np.r_[firsts[1:], len(values)]) / 2
    sizes = np.bincount(strata)
    result = np.empty(len(values))
    result[order] = (middles[np.cumsum(new_run) - 1] - (np.cumsum(sizes) - sizes)[sorted_strata]) / sizes[
        sorted_strata
    ]
    return result


def medians(values: Floats, codes: Codes, count: int) -> Floats:
    """The median for each of ``count`` codes, or NaN where it has no values."""
    ordered = np.r_[values[_by_code_and_value(values, codes)], np.nan]
    sizes = np.bincount(codes, minlength=count)
    firsts = np.cumsum(sizes) - sizes
    return np.where(
        sizes > 0, (ordered[firsts + (sizes - 1) // 2] + ordered[firsts + sizes // 2]) / 2, np.nan
    )


def relative(values: Floats, strata: Codes, healthy: NDArray[np.bool_]) -> Floats:
    """Each value over the median of its stratum's healthy rows. NaN where that is missing or zero."""
    typical = medians(values[healthy], strata[healthy], int(strata.max()) + 1)
    return values / np.where(typical > 0, typical, np.nan)[strata]


def stretches(members: Codes) -> Codes:
    """Spans of time in which each member has about eight requests, if they take turns."""
    return np.arange(len(members)) // (8 * np.count_nonzero(np.bincount(members)))


def has_peers(members: Codes, strata: Codes) -> NDArray[np.bool_]:
    """The rows whose stratum holds some other member too."""
    some_member = np.zeros(strata.max() + 1, np.intp)
    some_member[strata] = members
    return np.bincount(strata, members != some_member[strata])[strata] > 0

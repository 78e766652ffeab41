"""Which requests should take as long as each other."""

import re
from collections.abc import Sequence

import numpy as np

from longpole._features.diagnose.calls import Calls, Integers, sums


def families(paths: Sequence[str]) -> Integers:
    """By path: a number that it shares with those that differ only in their digits."""
    known: dict[str, int] = {}
    return np.array([known.setdefault(re.sub(r"\d+", "", path), len(known)) for path in paths], np.int64)


def like_requests(calls: Calls, fewest: int, labels: Integers) -> tuple[Integers, Integers]:
    """The reads and writes with a number for their kind: an operation, a size and the label of their file.

    It leaves out kinds of ``fewest`` or fewer, and those that the cache mostly serves: a miss is no fault.
    """
    rows = np.flatnonzero(calls.is_data)
    keys = (labels[calls.file[rows]] * 64 + np.frexp(calls.bytes[rows])[1]) * 4 + calls.op[rows]
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_stored = 2 * sums(kinds, calls.is_from_memory[rows]) < counts
    kept = is_stored & (counts > fewest)
    return rows[kept[kinds]], (np.cumsum(kept) - 1)[kinds[kept[kinds]]]

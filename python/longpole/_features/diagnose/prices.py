"""How long a request takes that the job never made.

A request takes a latency plus its bytes over a bandwidth. Its ``half_size`` is the size at which the two are
equal. With that one figure, the times of the traced requests give the time of any other.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats
from longpole._features.diagnose.calls import Calls, Op, medians
from longpole._models.memory import memory_time

BUFFER = 1 << 20
"""The size that remedies merge requests into."""
MEMORY_BYTES_PER_SECOND = 4e9

# The least, the usual and the most, for storage of which nothing else is known.
_HALF_SIZES = (16 << 10, 256 << 10, 64 << 20)
_STREAMS = (1, 4, 64)
_FEWEST_OF_A_SIZE, _MOST_LOOKED_AT = 5, 500_000
_LEAST_RANGE, _LEAST_LARGEST = 4, 32 << 10

_Change = tuple[NDArray[Any] | int, NDArray[Any] | int]


@dataclass(frozen=True)
class Prices:
    half_size: float
    streams: int
    """How many requests the storage serves at once, each as fast as one alone."""
    slowdown: float = 1
    """How many times as long the job's calls take on the priced storage as in its trace."""

    @property
    def is_cautious(self) -> bool:
        """Whether a remedy is to count only what it is sure of."""
        return self.streams == 1

    @property
    def is_hopeful(self) -> bool:
        return self.streams == _STREAMS[-1]

    def scaled(self, seconds: Floats, requests: _Change, sizes: _Change) -> Floats:
        """The new time of what took ``seconds``, from the requests and their bytes, before and after."""
        before, after = (n * self.half_size + size for n, size in zip(requests, sizes, strict=True))
        copying = np.minimum(np.divide(sizes[1], MEMORY_BYTES_PER_SECOND), seconds)
        found: Floats = np.maximum(seconds * after / np.maximum(before, 1), copying)
        return found


class PriceRange(NamedTuple):
    """The prices at which a remedy saves least, its usual amount, and most."""

    cautious: Prices
    usual: Prices
    hopeful: Prices

    @staticmethod
    def around(half_size: float | None) -> "PriceRange":
        sizes = _HALF_SIZES if half_size is None else (half_size / 2, half_size, half_size * 2)
        return PriceRange(*map(Prices, sizes, _STREAMS))


def half_size_of(times: Mapping[float, float]) -> float | None:
    """From the typical time at each size. None unless storage, and not memory, served sizes far apart."""
    points = sorted((size, time) for size, time in times.items() if time > memory_time(int(size), False))
    if not points or points[-1][0] < max(_LEAST_RANGE * points[0][0], _LEAST_LARGEST):
        return None
    (small, quick), (large, slow) = points[0], points[-1]
    half = quick * (large - small) / (slow - quick) - small if slow > quick else np.inf
    return float(np.clip(half, 1 << 10, _HALF_SIZES[-1]))


def times_by_size(calls: Calls) -> Iterator[dict[float, float]]:
    """Of the reads and of the writes, whichever took longer first."""
    both = [np.flatnonzero(calls.op == op) for op in (Op.READ, Op.WRITE)]
    for every in sorted(both, key=lambda rows: -calls.seconds[rows].sum()):
        rows = every[:: len(every) // _MOST_LOOKED_AT + 1]
        _, classes, counts = np.unique(
            np.frexp(calls.bytes[rows])[1], return_inverse=True, return_counts=True
        )
        sizes, times = (
            medians(classes, column[rows].astype(float)) for column in (calls.bytes, calls.seconds)
        )
        known = counts >= _FEWEST_OF_A_SIZE
        yield dict(zip(sizes[known].tolist(), times[known].tolist(), strict=True))

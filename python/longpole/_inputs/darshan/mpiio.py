"""A rank's time in a call of MPI-IO, outside its own POSIX requests. It is not computation.

Where another rank's request to the file ended meanwhile, the rank waited for that: for an aggregator, or for
a lock. Otherwise the time belongs to its own request, as when MPI-IO flushes the client's cache.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats
from longpole._inputs.darshan.log import Columns

CLOCK_ERROR = 1e-3
"""Each rank counts from its own start, which MPI_Init aligns about this well."""


class Wait(NamedTuple):
    rank: int
    start: float
    end: float
    request: int
    """The row of the one that is waited for."""


def account_for(calls: NDArray[np.void], requests: Columns) -> tuple[Floats, Floats, list[Wait]]:
    """The requests' new starts and ends, and the waits. The requests are in the order of their starts."""
    starts, ends = requests["start"].tolist(), requests["end"].tolist()
    new_starts, new_ends, waits = requests["start"].copy(), requests["end"].copy(), []
    by_file, by_user = defaultdict(list), defaultdict(list)
    for row, (file, rank) in enumerate(zip(requests["id"].tolist(), requests["rank"].tolist(), strict=True)):
        by_file[file].append(row)
        by_user[file, rank].append(row)
    for rows in by_file.values():
        rows.sort(key=ends.__getitem__)

    for file, rank, begin, finish in calls[["id", "rank", "start", "end"]].tolist():
        own, every = by_user[file, rank], by_file[file]
        own = own[slice(*(bisect_left(own, time, key=starts.__getitem__) for time in (begin, finish)))]
        for before, after in pairwise([None, *own, None]):
            start, end = begin if before is None else ends[before], finish if after is None else starts[after]
            ended = bisect_right(every, end, key=ends.__getitem__)
            if ended and ends[last := every[ended - 1]] > start + CLOCK_ERROR * bool(own):
                waits.append(Wait(rank, start, end, last))
            elif after is not None:
                new_starts[after] = min(start, end)
            elif before is not None:
                new_ends[before] = max(start, end)
    return new_starts, new_ends, waits

"""What longpole takes from a Darshan log."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LAYERS = ("POSIX", "STDIO", "MPI-IO")
TRACES = {"POSIX": "DXT_POSIX", "MPI-IO": "DXT_MPIIO"}
"""The module that has each call of a layer."""

Columns = Mapping[str, NDArray[Any]]

CALL = np.dtype(
    [
        *(("id", "u8"), ("rank", "i8"), ("host", "u4"), ("is_write", "?")),
        *(("offset", "i8"), ("bytes", "i8"), ("start", "f8"), ("end", "f8"), ("target", "f8")),
    ]
)
"""``target`` is NaN unless the text of a log names the OST."""


class Trace(NamedTuple):
    calls: NDArray[np.void]
    """Of the type ``CALL``."""
    hosts: list[str]


class Component(NamedTuple):
    """A part of a Lustre file, with a striping of its own."""

    stripe_size: int
    osts: Sequence[int]
    begin: int = 0
    end: int = -1


class Log(NamedTuple):
    """A file goes by its record's id."""

    ranks: int
    seconds: float
    """0 if it is unknown."""
    command: list[str]
    paths: Mapping[int, str]
    layouts: Mapping[int, Sequence[Component]]
    layers: Mapping[str, Columns]
    """For each of ``LAYERS``: ``ID``, ``RANK`` and the counters that it has, without the layer's prefix."""
    trace: Callable[[str], Trace]
    """Reads a layer's calls, which may be a thousand times the size of the rest."""
    modules: set[str]
    incomplete: set[str]
    """The modules that ran out of memory."""
    unreadable: set[str]
    """The modules of an unknown version."""
    is_text: bool = False


def target_of(layout: Sequence[Component], first: int, last: int) -> float:
    """The one OST that holds these bytes of a file, or NaN if there are several or the layout is unknown."""
    targets = set()
    for size, osts, begin, end in layout:
        if last < begin or 0 <= end <= first:
            continue
        if not osts or size <= 0 or (len(osts) > 1 and first // size != last // size):
            return math.nan
        targets.add(osts[first // size % len(osts)])
    return float(targets.pop()) if len(targets) == 1 and min(targets) >= 0 else math.nan

"""The kinds of request that samples tell apart, and the time of a size between theirs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from longpole._base.units import format_size
from longpole._features.probe.options import DATA_OPS, STREAM, STREAMED
from longpole._worker.probe_jobs import GROWTHS

PAGE = 4096
SECTOR = 512
"""Below this, the size of a request hardly matters."""
APART = math.log(1.2)
"""Sizes at less than this ``distance`` are as good as one."""

STREAM_START = "stream-start"
"""The first read of a stream, which nothing has read ahead for."""

# By how the operation's name begins. The longest that fits counts.
_IN_WORDS = {
    STREAM: "sequential reads",
    STREAM_START: "first reads",
    "read-": "repeated reads",
    "lookup": "look-ups",
    "lookup-new": "look-ups of new names",
    "lookup-missing": "look-ups of missing files",
    "stat-read": "stats after a read",
    "stat-written": "stats after a write",
    "flush": "closes after writes",
    "sync": "syncs",
    "fault": "page faults",
    "map-write": "writes to a mapping",
    "map-sync": "syncs of a mapping",
    "map-flush": "closes of a mapping",
    "list": "listings",
}


@dataclass(frozen=True)
class Kind:
    """Requests that are alike but for their concurrency. None is what the samples do not say."""

    op: str | None
    cached: bool | None
    size: int | None
    files: str = ""
    """The probe's setting of that name."""
    shared: bool = False
    unaligned: bool = False

    @property
    def reads(self) -> bool:
        return (self.op or "").startswith(("read", STREAM))

    @property
    def transfers(self) -> bool:
        return self.op in (*DATA_OPS, STREAM, STREAM_START, None)

    @property
    def has_habits(self) -> bool:
        """Whether it was measured for a trace, with files that grew or were read ahead."""
        return any(habit in self.files for habit in (*GROWTHS, STREAMED))

    def __str__(self) -> str:
        op = self.op or "request"
        name = _IN_WORDS.get(max(filter(op.startswith, _IN_WORDS), key=len, default=""), f"{op}s")
        return "unaligned " * self.unaligned + name + (f" of {format_size(self.size)}" if self.size else "")


def distance(size: float | None, other: float | None) -> float:
    return abs(math.log(max(size, SECTOR) / max(other, SECTOR))) if size and other else 0.0


def along_sizes(size: float, times: Mapping[int, float], in_proportion: bool = False) -> float:
    """Along straight lines through the measured sizes, as latency plus bytes over bandwidth would give.

    Beyond them, the time grows at most in proportion to the size, and never falls as that rises. From one
    size, it takes the longer of those two, unless it is known to be ``in_proportion``.
    """
    points = sorted(times.items())
    if points[0][0] <= size <= points[-1][0]:
        return float(np.interp(size, [point[0] for point in points], [point[1] for point in points]))
    inward = points if size < points[0][0] else points[::-1]
    near, time = inward[0]
    # The slope between sizes that are nearly the same is all noise.
    far, far_time = next((point for point in inward if distance(point[0], near) > APART), inward[0])
    scaled = time * max(size, SECTOR) / max(near, SECTOR)
    least, most = sorted([time, scaled])
    if far == near:
        return scaled if in_proportion else most
    return min(max(time + (size - near) * (far_time - time) / (far - near), least), most)

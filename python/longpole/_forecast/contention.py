"""How requests slow each other down: a queue, fitted by probing it as the storage was probed.

The queue has some servers. A request takes as long as it would alone, and holds a server for a share of
that time, its load. So a load near 0 is latency that requests do not share, and 1 is bandwidth that they do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from longpole import _native
from longpole._base.samples import Floats
from longpole._forecast.measurements import Level

# A level is slower than the lowest if it is so by this share, and by this many standard errors.
_LEAST_SLOWDOWN = 0.05
_ERRORS = 3.0

_LOADS = (1e-4, 16.0)
_BISECTIONS = 13
_REHEARSED = 4000
_LEAST_ROUNDS = 16
# Where the levels cannot tell few busy servers from many, this prefers the plain queue, whose load is 1.
_PULL = 1e-4


def _gist(seconds: Floats, cap: float) -> tuple[Floats, Floats]:
    """The logarithms of the mean and of the geometric mean, and their standard errors.

    The first decides throughput, and the second shows waiting most clearly. The cap tames heavy tails.
    """
    capped = np.clip(seconds, 1e-9, max(cap, 1e-9))
    logs = np.log(capped)
    spread = np.array([capped.std() / capped.mean(), logs.std()])
    return np.array([math.log(capped.mean()), logs.mean()]), spread / math.sqrt(len(seconds))


class Crowding:
    """One kind's levels, split into those at which requests did not hinder each other and the rest."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.highest = levels[-1].concurrency
        self._cap = float(np.quantile(levels[-1].seconds, 0.99))
        slower = [self._is_slower(level, levels[0]) for level in levels]
        calm = slower.index(True) if slower[-1] else len(levels)
        self.calm, self.crowded = levels[:calm], levels[calm:]
        self.alone = np.concatenate([level.seconds for level in self.calm])
        base = _gist(self.alone, self._cap)[0]
        self._slowdowns = [(level, _gist(level.seconds, self._cap)[0] - base) for level in levels]

    def _is_slower(self, level: Level, lowest: Level) -> bool:
        (gist, error), (base, base_error) = (_gist(one.seconds, self._cap) for one in (level, lowest))
        is_clear = gist - base > np.maximum(_LEAST_SLOWDOWN, _ERRORS * np.hypot(error, base_error))
        return (level.concurrency or 1) > (lowest.concurrency or 1) and bool(is_clear.any())

    def fit(self, curve: Floats, servers: int) -> tuple[float, Floats]:
        """The load that gives the highest level its mean, and then each level's errors in logarithms."""
        bases = [self._rehearse(curve, level, servers, 0) for level, _ in self._slowdowns]

        def error(index: int, load: float) -> Floats:
            level, slowdown = self._slowdowns[index]
            return self._rehearse(curve, level, servers, load) - bases[index] - slowdown

        low, high = _LOADS
        for _ in range(_BISECTIONS):
            load = math.sqrt(low * high)
            low, high = (load, high) if error(-1, load)[0] < 0 else (low, load)
        return load, np.array([error(index, load) for index in range(len(bases))])

    def _rehearse(self, curve: Floats, level: Level, servers: int, load: float) -> Floats:
        concurrency = level.concurrency or 1
        rounds = max(_REHEARSED // concurrency, _LEAST_ROUNDS)
        turn = (level.writes_per_file or rounds) if level.back_to_back else 1
        rehearsal = {
            "servers": servers,
            "load": load,
            "concurrency": concurrency,
            "turn": turn,
            "rounds": rounds,
        }
        # The first round finds the queue empty.
        return _gist(_native.rehearse(curve, msgspec.json.encode(rehearsal))[concurrency:], self._cap)[0]


@dataclass(frozen=True)
class Queue:
    servers: int
    loads: Sequence[float]
    misfits: Sequence[float]
    """For each kind, the share by which the mean of its worst level is missed."""


def fit_queue(kinds: Sequence[tuple[Crowding, Floats]], weights: Sequence[float]) -> Queue:
    """The one queue that explains these crowded kinds best. Each comes with its curve."""

    def attempt(servers: int) -> tuple[float, Queue]:
        loads, errors = zip(*(crowding.fit(curve, servers) for crowding, curve in kinds), strict=True)
        costs = [
            np.square(error).sum() + _PULL * math.log(load) ** 2
            for load, error in zip(loads, errors, strict=True)
        ]
        misfits = [math.expm1(np.abs(error[:, 0]).max()) for error in errors]
        return float(np.dot(costs, weights)), Queue(servers, loads, misfits)

    most = max(crowding.highest or 1 for crowding, _ in kinds) - 1
    counts = {*range(1, 9), *(round(2 ** (step / 3)) for step in range(9, 60))}
    return min((attempt(count) for count in sorted(counts) if count <= most), key=lambda tried: tried[0])[1]

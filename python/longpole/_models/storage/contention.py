"""How requests slow each other down: a queue, fitted by probing it as the storage was probed.

The queue has some servers. A request takes as long as it would alone, and holds a server for a share of
that time, its load. So a load near 0 is latency that requests do not share, and 1 is bandwidth that they do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from longpole import _native
from longpole._base.samples import Floats
from longpole._models.storage.levels import Level, bulk_times

# A level is slower than the lowest if it is so by this share, and by this many standard errors.
_LEAST_SLOWDOWN = 0.05
_ERRORS = 3.0
# Rounds whose median request is at most so much slower still show the tail of a lone request.
_NEARLY_ALONE = 1.25

_LOADS = (1e-4, 16.0)
_LOADS_UNDER_A_RATE_LIMIT = (1e-4, 1e6)
_MOST_STEPS = 12
_CLOSE_ENOUGH = 1e-3
_REHEARSED = 4000
_LEAST_ROUNDS = 16
# Where the levels cannot tell few busy servers from many, this prefers the plain queue, whose load is 1.
_PULL = 1e-4


@dataclass(frozen=True)
class Limit:
    servers: int
    load: float = 1.0
    credit: float | None = None
    """If it is a limit on the rate: by how much time requests may run ahead of it."""


@dataclass(frozen=True)
class Limits:
    """None is a limit that the samples did not reach."""

    client: Limit | None = None
    shared: Limit | None = None
    target: Limit | None = None

    def __bool__(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True)
class Setup:
    limits: Limits = Limits()
    hosts: int = 1
    targets: Sequence[int] = (0,)
    """For each, the index of its curve."""


def _log_means(seconds: Floats, cap: float) -> tuple[Floats, Floats]:
    """The logarithms of the mean and of the geometric mean, and their standard errors.

    The first decides throughput, and the second shows waiting most clearly. The cap tames heavy tails.
    """
    capped = np.clip(seconds, 1e-9, max(cap, 1e-9))
    logs = np.log(capped)
    spread = np.array([capped.std() / capped.mean(), logs.std()])
    return np.array([math.log(capped.mean()), logs.mean()]), spread / math.sqrt(seconds.size)


def _times(level: Level) -> Floats:
    """In a round, a request that had to wait for a processor is late too."""
    return level.seconds if level.finishes is None else level.finishes


class Crowding:
    """One kind's levels, split into those at which requests did not hinder each other and the rest."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.levels, self.highest = levels, levels[-1].concurrency
        self._cap = float(np.quantile(_times(levels[-1]), 0.99))
        slower = [self._is_slower(level, levels[0]) for level in levels]
        calm = slower.index(True) if slower[-1] else len(levels)
        self.calm, self.crowded = levels[:calm], levels[calm:]

        usual = float(np.median(np.concatenate([level.seconds for level in self.calm])))
        delays = {level: float(np.median(level.seconds)) - usual for level in self.crowded}
        self._near = dict.fromkeys(self.calm, 0.0) | {
            level: delay
            for level, delay in delays.items()
            if level.finishes is not None and abs(delay) <= (_NEARLY_ALONE - 1) * usual
        }
        self.alone = np.concatenate([np.maximum(one.seconds - delay, 0) for one, delay in self._near.items()])
        self._measured: dict[Level, Floats] = {}

    @property
    def members_alone(self) -> NDArray[np.unsignedinteger] | None:
        """Of each value of ``alone``."""
        codes = [level.members for level in self._near if level.members is not None]
        return np.concatenate(codes) if codes else None

    def _is_slower(self, level: Level, lowest: Level) -> bool:
        (means, error), (base, base_error) = (_log_means(_times(one), self._cap) for one in (level, lowest))
        is_clear = means - base > np.maximum(_LEAST_SLOWDOWN, _ERRORS * np.hypot(error, base_error))
        return level.count > lowest.count and bool(is_clear.any())

    def errors(self, curves: Floats, setup: Setup, level: Level) -> Floats:
        """By how much the model overstates two statistics of ``level``, in logarithms.

        The first decides throughput: the bulk of a round, or without whole rounds the mean.
        """
        if level not in self._measured:
            self._measured[level] = self._statistics(level, _times(level))
            if level.finishes is None:
                # The curve's own sampling error cancels from a difference.
                unhindered = self._rehearse(curves, replace(setup, limits=Limits()), level)
                self._measured[level] += unhindered - self._statistics(level, self.alone)
        return self._rehearse(curves, setup, level) - self._measured[level]

    def _statistics(self, level: Level, times: Floats) -> Floats:
        statistics = _log_means(times, self._cap)[0]
        if level.finishes is not None:
            statistics[0] = math.log(max(float(np.median(bulk_times(times.reshape(-1, level.count)))), 1e-9))
        return statistics

    def _rehearse(self, curves: Floats, setup: Setup, level: Level) -> Floats:
        rounds = max(_REHEARSED // level.count, _LEAST_ROUNDS)
        rehearsal = {
            "setup": replace(setup, hosts=level.hosts),
            "concurrency": level.count,
            "turn": (level.writes_per_file or rounds) if level.back_to_back else 1,
            "rounds": rounds,
        }
        # The first round finds the queue empty.
        return self._statistics(
            level,
            _native.rehearse(np.ascontiguousarray(curves), msgspec.json.encode(rehearsal))[level.count :],
        )

    def fit(
        self, curves: Floats, shape: Limit, setup_of: Callable[[Limit], Setup], levels: Sequence[Level]
    ) -> tuple[float, Floats]:
        """The load that gives the last of ``levels`` its throughput, and then each level's errors."""

        def errors(load: float, level: Level) -> Floats:
            return self.errors(curves, setup_of(replace(shape, load=load)), level)

        bounds = _LOADS if shape.credit is None else _LOADS_UNDER_A_RATE_LIMIT
        load = _root(lambda load: float(errors(load, levels[-1])[0]), bounds)
        return load, np.array([errors(load, level) for level in levels])


def _root(error: Callable[[float], float], bounds: Sequence[float]) -> float:
    """The load at which a rising ``error`` is zero. In logarithms it is nearly linear, so secants find it."""
    ends = [math.log(load) for load in bounds]
    before, place = None, 0.0
    for _ in range(_MOST_STEPS):
        if abs(value := error(math.exp(place))) < _CLOSE_ENOUGH:
            break
        ends[value > 0] = place
        slope = (value - before[1]) / (place - before[0]) if before else 1.0
        before, place = (place, value), place - value / slope if slope > 0 else math.inf
        if not ends[0] < place < ends[1]:
            place = sum(ends) / 2
    return math.exp(place)


@dataclass(frozen=True)
class Queue:
    shape: Limit
    """All but its load."""
    loads: Sequence[float]
    misfits: Sequence[float]
    """For each kind, the share by which the throughput of its worst level is missed."""
    cost: float


def fit_queue(
    kinds: Sequence[tuple[Crowding, Floats]],
    weights: Sequence[float],
    setup_of: Callable[[Limit], Setup] = lambda limit: Setup(Limits(shared=limit)),
    levels: Sequence[Level] = (),
    limits_rate: bool = False,
) -> Queue:
    """The one queue that explains these crowded kinds best. Each comes with its curves.

    ``setup_of`` puts the queue in its place. It is fitted to ``levels``, by default each kind's own.
    """

    def attempt(shape: Limit) -> Queue:
        loads, misfits, cost = [], [], 0.0
        for (crowding, curves), weight in zip(kinds, weights, strict=True):
            own = levels or crowding.levels
            load, errors = crowding.fit(curves, shape, setup_of, own)
            loads.append(load)
            misfits.append(math.expm1(np.abs(errors[:, 0]).max()))
            cost += weight * (float((_emphasis(own) * errors**2).sum()) + _PULL * math.log(load) ** 2)
        return Queue(shape, loads, misfits, cost)

    top = max(((levels or crowding.levels)[-1] for crowding, _ in kinds), key=lambda level: level.count)
    if limits_rate:
        shapes = [Limit(1, credit=top.bulk * share) for share in (0, *(2.0**-power for power in range(7)))]
    else:
        counts = {*range(1, 9), *(round(2 ** (step / 3)) for step in range(9, 60))}
        shapes = [Limit(count) for count in sorted(counts) if count < top.count]
    return min(map(attempt, shapes), key=lambda queue: queue.cost)


def _emphasis(levels: Sequence[Level]) -> Floats:
    """Of rounds, those at high levels say most about higher ones, and their bulk more than the rest."""
    return np.array(
        [
            (1.0, 1.0) if level.finishes is None else np.array([1.0, 0.25]) * level.count / levels[-1].count
            for level in levels
        ]
    )

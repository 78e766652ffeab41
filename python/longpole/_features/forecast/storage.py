"""The model of one storage system for one workload: which samples stand for each demand, and the queues."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from longpole._base.samples import Floats
from longpole._features.forecast.curves import Source
from longpole._features.forecast.measurements import Measurements
from longpole._features.forecast.workload import Demand, Outline
from longpole._models.method import Method
from longpole._models.storage.contention import fit_queue
from longpole._models.storage.curves import CHANCES

TAIL_SHARE = 0.1
"""Stragglers are this share of the requests. Without them, none takes longer than the slowest of the rest."""

# A sync that is less than this share of a write with its sync has nothing left to write.
_IDLE_SYNC = 0.2
# Linux's by default, for samples that were not taken with read-ahead.
_READ_AHEAD = 128 << 10


@dataclass(frozen=True)
class Match:
    demand: Demand
    source: Source
    scale: float
    sizes: tuple[int, ...]
    """All that were measured of this operation."""
    is_idle: bool = False

    @property
    def seconds(self) -> float:
        return self.demand.count * self.scale * self.source.typical


class Storage:
    def __init__(
        self, measurements: Measurements, outline: Outline, method: Method, half_size: float | None = None
    ) -> None:
        """Beyond the measured sizes, a request's latency is that of moving ``half_size`` bytes, if given."""
        self._half_size = half_size
        self._all = [
            Source(kind, levels, method.stream(index))
            for index, (kind, levels) in enumerate(measurements.items())
        ]
        self.matches = [self._match(demand) for demand in outline.demands]
        self.weights: dict[Source, float] = {}
        """The sources in use, and their time in a run without contention."""
        for match in filter(None, self.matches):
            self.weights[match.source] = self.weights.get(match.source, 0) + match.seconds
        self.queues: dict[str, dict[str, float]] = {}
        """By resource: its servers, or its credit."""
        self.misfits: dict[Source, float] = {}
        self._loads: dict[Source, float] = {}
        for resource in dict.fromkeys(source.resource for source in self.weights):
            self._fit_queue(resource)

    def _match(self, demand: Demand) -> Match | None:
        sources = self._best_sources(demand.measured_as, demand.cached, demand.moves_data)
        if not sources:
            return None
        source = min(sources, key=lambda one: _distance(one.kind.size, demand.size))
        own, whole = self._own_time(demand, source, sources), self._time_of(demand.size, sources)
        sizes = tuple(sorted(one.kind.size for one in sources if one.kind.size))
        return Match(
            demand, source, own / source.typical, sizes, demand.op == "sync" and own < _IDLE_SYNC * whole
        )

    def _own_time(self, demand: Demand, nearest: Source, sources: Sequence[Source]) -> float:
        """A measured request may do more than the demand's."""
        whole = self._time_of(demand.size, sources)
        if demand.flushes_cache:  # The writes before it have had their own time already.
            return max(whole - self._time_of(demand.size, self._best_sources("write", True, True)), 0)
        if (demand.measured_as, demand.way) == ("write", "direct"):
            return whole * (nearest.sync_share if demand.op == "sync" else 1 - nearest.sync_share)
        if (
            demand.streaming
            and demand.size < _READ_AHEAD
            and not nearest.kind.has_habits
            and self._may_read_ahead()
        ):
            ahead = _time_of(_READ_AHEAD, sources) * demand.size / _READ_AHEAD
            return whole + (ahead - whole) * demand.streaming / demand.count
        return whole

    def _may_read_ahead(self) -> bool:
        """Not if the samples show that the client keeps nothing, even of what it has just written."""
        kept = [one for one in self._all if (one.kind.op, one.kind.cached) == ("read", True)]
        return not kept or any(one.resource == "memory" for one in kept)

    def _time_of(self, size: float, sources: Sequence[Source]) -> float:
        largest = max(source.kind.size or 0 for source in sources)
        if self._half_size is None or not 0 < largest < size:
            return _time_of(size, sources)
        return _time_of(largest, sources) * (self._half_size + size) / (self._half_size + largest)

    def _best_sources(self, op: str, cached: bool, moves_data: bool) -> list[Source]:
        """One for each size. For data, another use of the cache may stand in, and then another operation."""

        def unlikeness(source: Source) -> tuple[object, ...]:
            kind = source.kind
            return (
                kind.op != op,
                kind.op is not None,
                kind.cached != cached,
                kind.cached is not None,
                not kind.size,
                not kind.has_habits,
            )

        able = [one for one in self._all if (one.resource != "metadata" if moves_data else one.kind.op == op)]
        best = min(map(unlikeness, able), default=None)
        return [source for source in able if unlikeness(source) == best]

    def _fit_queue(self, resource: str) -> None:
        """A kind that was not measured in a crowd borrows the load of the nearest one that was."""
        used = [source for source in self.weights if source.resource == resource]
        if limits := {source: source.limit for source in used if source.limit}:
            self.queues[resource] = {"credit": max(limit.credit for limit in limits.values())}
            self._loads |= {
                source: limit.pace / float(source.curves[0, 0]) for source, limit in limits.items()
            }
            return
        witnesses = [one for one in self._all if one.resource == resource and one.crowding.crowded]
        if not witnesses:
            return
        lenders = {source: min(witnesses, key=lambda one: _kinship(one, source)) for source in used}
        fitted = list(dict.fromkeys(lenders.values()))
        weights = [sum(self.weights[source] for source in used if lenders[source] is one) for one in fitted]
        queue = fit_queue([(one.crowding, one.curves[:1]) for one in fitted], weights)
        self.queues[resource] = {"servers": queue.shape.servers}
        self.misfits |= dict(zip(fitted, queue.misfits, strict=True))
        for source, lender in lenders.items():
            calm_up_to = source.crowding.calm[-1].concurrency or 1
            was_unhindered = calm_up_to > queue.shape.servers and len(source.crowding.calm) > 1
            if source is lender or not was_unhindered:
                self._loads[source] = queue.loads[fitted.index(lender)]

    @property
    def servers(self) -> int | None:
        return int(self.queues["storage"]["servers"]) if "storage" in self.queues else None

    def curves(self, tail: bool = True) -> Floats:
        """Variants by sources by chances. The first variant is the samples', and the others replicates."""
        curves = np.stack([source.curves for source in self.weights or self._all[:1]], axis=1)
        return curves if tail else np.minimum(curves, curves[..., np.searchsorted(CHANCES, TAIL_SHARE), None])

    def flat_curves(self) -> Floats:
        """One variant, in which each request takes the mean of its kind."""
        return np.multiply.outer([[source.mean for source in self.weights]], np.ones(len(CHANCES)))

    def setting(self, compute_scale: float, congestion: float, queues: bool = True) -> bytes:
        numbers = {source: number for number, source in enumerate(self.weights)}

        def service(match: Match) -> dict[str, object]:
            source = match.source
            waits = queues and source in self._loads and not match.is_idle
            return {
                "curve": numbers[source],
                "scale": match.scale * congestion,
                "queue": list(self.queues).index(source.resource) if waits else None,
                "load": self._loads.get(source, 0.0),
            }

        services = [match and service(match) for match in self.matches]
        disciplines = list(self.queues.values())
        return msgspec.json.encode(
            {"services": services, "queues": disciplines, "compute_scale": compute_scale}
        )


def _distance(size: float | None, other: float | None) -> float:
    return abs(math.log(size / other)) if size and other else 0.0


def _kinship(one: Source, other: Source) -> tuple[bool, float, bool]:
    return one is not other, _distance(one.kind.size, other.kind.size), one.kind.op != other.kind.op


def _time_of(size: float, sources: Sequence[Source]) -> float:
    """Along straight lines through the measured sizes, as latency plus bytes over bandwidth would give.

    Beyond them, the time grows at most in proportion to the size, and never falls as that rises.
    """
    points = sorted((source.kind.size, source.typical) for source in sources if source.kind.size)
    if not points:
        return sources[0].typical
    if points[0][0] <= size <= points[-1][0]:
        return float(np.interp(size, [point[0] for point in points], [point[1] for point in points]))
    inward = points if size < points[0][0] else points[::-1]
    (near, time), (far, far_time) = inward[0], inward[min(1, len(inward) - 1)]
    least, most = sorted([time, time * size / near])
    return (
        most
        if far == near
        else min(max(time + (size - near) * (far_time - time) / (far - near), least), most)
    )

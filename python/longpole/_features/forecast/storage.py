"""The model of one storage system for one workload: the client's caches, and the queues behind them."""

import msgspec
import numpy as np

from longpole._base.samples import Floats
from longpole._features.forecast.client import ClientCaches
from longpole._features.forecast.curves import Source
from longpole._features.forecast.kinds import distance
from longpole._features.forecast.matching import Match, Matcher
from longpole._features.forecast.measurements import Measurements
from longpole._features.forecast.workload import Outline
from longpole._models.method import Method
from longpole._models.storage.contention import fit_queue
from longpole._models.storage.curves import CHANCES

TAIL_SHARE = 0.1
"""Stragglers are this share of the requests. Without them, none takes longer than the slowest of the rest."""

# The probe makes these in one directory, which the kernel may lock for each.
_IN_A_DIRECTORY = ("create", "mkdir", "rename", "remove", "lookup", "lookup-new", "lookup-missing")
# A call that takes less than this share of a cold look-up's time has not left the host.
_ON_THE_HOST = 0.2
# These let one write at a time on a host make a file longer. Lustre locks only the range that is written.
_EXTEND_IN_TURNS = ("fuse", "ext", "xfs")


class Storage:
    def __init__(
        self, measurements: Measurements, outline: Outline, method: Method, half_size: float | None = None
    ) -> None:
        """Beyond the measured sizes, a request's latency is that of moving ``half_size`` bytes, if given."""
        self.sources = [
            Source(kind, levels, method.stream(index))
            for index, (kind, levels) in enumerate(measurements.kinds.items())
        ]
        self._filesystem = measurements.filesystem
        self.caches = ClientCaches(self.sources, measurements.memory)
        self.matches = list(
            map(Matcher(self.sources, self.caches, outline, half_size).match, outline.demands)
        )
        self.weights: dict[Source, float] = {}
        """The sources in use, and their time in a run without contention."""
        for match in filter(None, self.matches):
            self.weights[match.source] = self.weights.get(match.source, 0) + match.seconds
        self.queues: dict[str, dict[str, float]] = {}
        """By resource: its servers, or its credit."""
        self.misfits: dict[Source, float] = {}
        self._loads: dict[Source, float] = {}
        for resource in dict.fromkeys(map(self.resource_of, self.weights)):
            self._fit_queue(resource)

    def resource_of(self, source: Source) -> str:
        cold = self.caches.cold_lookup
        is_local = cold and not source.kind.transfers and source.typical < _ON_THE_HOST * cold[1]
        return "memory" if is_local and not source.limit else source.resource

    def _fit_queue(self, resource: str) -> None:
        """A kind that was not measured in a crowd borrows the load of the nearest one that was."""
        used = [source for source in self.weights if self.resource_of(source) == resource]
        if limits := {source: source.limit for source in used if source.limit}:
            self.queues[resource] = {"credit": max(limit.credit for limit in limits.values())}
            self._loads |= {
                source: limit.seconds / float(source.curves[0, 0]) for source, limit in limits.items()
            }
            return
        crowded = (one for one in self.sources if one.crowding.crowded and not _locks_directory(one))
        witnesses = [one for one in crowded if self.resource_of(one) == resource]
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
        is_used = any(self.resource_of(source) == "storage" for source in self._loads)
        return int(self.queues["storage"]["servers"]) if is_used else None

    @property
    def is_rate_limited(self) -> bool:
        return any(source.limit for source in self.weights)

    def curves(self, tail: bool = True) -> Floats:
        """Variants by sources by chances. The first variant is the samples', and the others replicates."""
        curves = np.stack([source.curves for source in self.weights or self.sources[:1]], axis=1)
        return curves if tail else np.minimum(curves, curves[..., np.searchsorted(CHANCES, TAIL_SHARE), None])

    def seen_curves(self) -> Floats:
        """Those in which no request takes longer than the slowest sample of its kind."""
        slowest = [source.crowding.alone.max() for source in self.weights or self.sources[:1]]
        return self.curves().clip(max=np.array(slowest)[:, None])

    def flat_curves(self) -> Floats:
        """One variant, in which each request takes the mean of its kind."""
        return np.multiply.outer([[source.mean for source in self.weights]], np.ones(len(CHANCES)))

    def setting(self, compute_scale: float, congestion: float, queues: bool = True) -> bytes:
        numbers = {source: number for number, source in enumerate(self.weights)}

        places = {resource: place for place, resource in enumerate(self.queues)}
        if "metadata" in places and self.queues["metadata"] == self.queues.get("storage"):
            places["metadata"] = places["storage"]  # As many servers for both are taken to be the same ones.

        def service(match: Match) -> dict[str, object]:
            source = match.source
            waits = queues and source in self._loads and not match.is_idle
            return {
                "curve": numbers[source],
                "scale": match.time / source.typical * congestion,
                "queue": places[self.resource_of(source)] if waits else None,
                "load": self._loads.get(source, 0.0),
                "client": match.client,
                "locks": queues and (_locks_directory(source) or self._locks_to_extend(match)),
            }

        services = [match and service(match) for match in self.matches]
        disciplines = list(self.queues.values())
        return msgspec.json.encode(
            {"services": services, "queues": disciplines, "compute_scale": compute_scale}
        )

    def _locks_to_extend(self, match: Match) -> bool:
        """Samples of private files cannot show this."""
        extends = match.demand.shared and match.demand.pattern == "appends" and not match.source.kind.shared
        return extends and self._filesystem.startswith(_EXTEND_IN_TURNS)


def _locks_directory(source: Source) -> bool:
    return source.kind.op in _IN_A_DIRECTORY and source.resource != "memory" and source.is_serial


def _kinship(one: Source, other: Source) -> tuple[bool, float, bool]:
    return one is not other, distance(one.kind.size, other.kind.size), one.kind.op != other.kind.op

"""Which samples stand for each demand, and what the client's caches do with its requests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from longpole._features.forecast.client import ClientCaches
from longpole._features.forecast.curves import Source
from longpole._features.forecast.kinds import STREAM_START, along_sizes, distance
from longpole._features.forecast.mappings import as_plain_calls, as_stream
from longpole._features.forecast.workload import Demand, Outline
from longpole._features.probe.options import STREAM
from longpole._models.memory import memory_time

# A sync that is less than this share of a write with its sync has nothing left to write.
_IDLE_SYNC = 0.2
# Linux's by default, for samples that were not taken with read-ahead.
_READ_AHEAD = 128 << 10

# By pattern, the operations that can stand for a read, best first.
_READS = {
    "random": ("read", STREAM_START, STREAM),
    "starts": (STREAM_START, "read", STREAM),
    "streams": (STREAM, STREAM_START, "read"),
}
# For samples that were not taken for a trace.
_STAND_INS = {
    **dict.fromkeys(("lookup-missing", "lookup-new", "fstat", "stat-written", "stat-read"), "stat"),
    **dict.fromkeys(("mkdir", "rename"), "create"),
    **dict.fromkeys(("truncate", "chown"), "chmod"),
}
# The directories and the files whose cached names the probe's call looks up. The job's are demands apart.
_NAMES_PASSED = {
    **dict.fromkeys(("stat", "open", "chmod", "remove"), (1, 1)),
    **dict.fromkeys(("create", "mkdir"), (1, 0)),
    "rename": (2, 1),
    "list": (2, 0),
}
_ROLES = {
    **dict.fromkeys(("create", "mkdir", "rename"), "makes_name"),
    **dict.fromkeys(("stat-read", "stat-written"), "refreshes"),
    **dict.fromkeys(("sync", "flush"), "flushes"),
}


@dataclass(frozen=True)
class Match:
    demand: Demand
    source: Source
    time: float
    """Of one request alone."""
    sizes: tuple[int, ...] = ()
    """All that were measured of this operation."""
    is_idle: bool = False
    client: Mapping[str, str | float] = field(default_factory=lambda: {"role": "passes"})
    """crates/simulation explains the roles."""
    most_requests: float = math.inf
    """About so many get past the cache."""

    @property
    def seconds(self) -> float:
        return min(self.demand.count, self.most_requests) * self.time


class Matcher:
    def __init__(
        self, sources: Sequence[Source], caches: ClientCaches, outline: Outline, half_size: float | None
    ) -> None:
        self._all, self._caches, self._outline, self._half_size = sources, caches, outline, half_size

    def match(self, demand: Demand) -> Match | None:
        if demand.is_lookup and (lookup := self._lookup(demand)):
            return lookup
        if demand.op == "fault-stream":
            return self._pass(demand)
        if demand.is_mapped:
            return self._mapped(demand)
        match demand.op:
            case "read":
                return self._read(demand)
            case "write":
                return self._write(demand)
            case "sync":
                found = self._sync(demand)
            case _:
                found = self._call(demand)
        role = (
            "lists" if demand.op == "list" and self._caches.learns_names_by_listing else _ROLES.get(demand.op)
        )
        return replace(found, client={"role": role}) if found and role else found

    def _pass(self, demand: Demand) -> Match | None:
        if not (found := self._read(as_stream(demand))):
            return None
        share = demand.size / found.demand.size
        hit = {"hit": float(found.client["hit"]) * share} if "hit" in found.client else {}
        reads = msgspec.structs.replace(found.demand, count=demand.count, bytes=demand.bytes)
        return Match(reads, found.source, found.time * share, client={**found.client, **hit})

    def _mapped(self, demand: Demand) -> Match | None:
        if not (sources := self._caches.measured(demand.op)):
            return self.match(as_plain_calls(demand))
        source = _nearest(demand.size, sources)
        if demand.op.startswith("fault"):  # Its size is none that it moves.
            return Match(demand, source, source.typical)
        if demand.op == "map-write":
            return Match(demand, source, source.typical * demand.size / (source.kind.size or 1))
        return Match(demand, source, _time_of(demand.size, sources))

    def _lookup(self, demand: Demand) -> Match | None:
        if not self._caches.cold_lookup:
            return None
        op = "lookup" if demand.op == "lookup-listed" else demand.op
        hit, lifetime = self._caches.hit(op), self._caches.lifetime(op)
        source, time = self._caches.cold_lookup
        # A client that keeps no names may still answer from a listing.
        if not lifetime and (own := self._caches.measured(demand.op) or self._caches.measured(op)):
            source, time = own[0], own[0].typical
        client: dict[str, str | float] = {"role": "looks_up", "hit": hit, "lifetime": lifetime}
        is_reused = lifetime and demand.op != "lookup-missing"
        most = self._outline.inputs if is_reused else math.inf
        return Match(demand, source, time, client=client, most_requests=most)

    def _call(self, demand: Demand) -> Match | None:
        sources = self._caches.measured(demand.op) or self._caches.measured(_STAND_INS.get(demand.op, ""))
        if not sources:
            return None
        source = min(sources, key=lambda one: not one.kind.cached)
        directories, files = _NAMES_PASSED.get(source.kind.op or "", (0, 0))
        passing = directories * self._caches.hit("lookup-directory") + files * self._caches.hit("lookup")
        return Match(demand, source, max(source.typical - passing, 0))

    def _read(self, demand: Demand) -> Match | None:
        if demand.cached and not self._caches.still_holds(demand):
            demand = demand.evicted()
        found = self._sized(demand, self._transfers(_READS[demand.pattern], demand.cached))
        if not found or demand.cached:
            return found
        kind, streams = found.source.kind, demand.pattern == "streams"
        if streams and demand.size < _READ_AHEAD and not kind.has_habits and self._may_read_ahead():
            window = _time_of(_READ_AHEAD, self._transfers(_READS["random"], False))
            found = replace(found, time=window * demand.size / _READ_AHEAD)
        if not self._caches.read_ahead:
            return found
        hit = min(found.time, memory_time(round(demand.size), bypassed=True)) * streams
        return replace(
            found, client={"role": "reads_ahead", "hit": hit, "ahead": self._caches.read_ahead * streams}
        )

    def _may_read_ahead(self) -> bool:
        """Not if the samples show that the client keeps nothing, even of what it has just written."""
        kept = [one for one in self._caches.measured("read") if one.kind.cached]
        return not kept or any(one.resource == "memory" for one in kept)

    def _write(self, demand: Demand) -> Match | None:
        if not (found := self._sized(demand, self._transfers(("write",), demand.cached, demand.unaligned))):
            return None
        if demand.way == "direct":  # The probe syncs each.
            return replace(found, time=found.time * (1 - found.source.sync_share))
        if demand.cached and found.source.resource == "memory" and self._overflow:
            source, room = self._overflow
            per_byte = source.typical / (source.kind.size or 1)
            # Each writer gets its part of the throughput.
            slowdown = float(source.levels[-1].seconds.mean()) / source.typical
            client: dict[str, str | float] = {
                "role": "buffers",
                "hit": found.time,
                "room": room * per_byte * slowdown,
            }
            return replace(found, source=source, time=demand.size * per_byte, client=client)
        closing = found.source.closing_share
        if demand.cached and closing and not found.source.limit and self._drain:
            own, (source, per_byte) = found.time * (1 - closing), self._drain
            found = replace(found, source=source, time=own + demand.size * per_byte)
            closing = 1 - own / found.time
        share = closing * self._caches.early_write_back
        return replace(found, client={"role": "writes_back", "share": share}) if share else found

    @cached_property
    def _drain(self) -> tuple[Source, float] | None:
        """If the client writes back, and the job syncs most of its data: those samples, and a byte's time.

        They show better than those of closing a file how the job's syncs hinder each other.
        """
        demands = self._outline.demands
        writes = [one for one in demands if one.op == "write" and one.cached]
        sync = max((one for one in demands if one.flushes_cache), key=lambda one: one.bytes, default=None)
        synced = sum(one.bytes for one in demands if one.flushes_cache)
        if not (sync and self._caches.early_write_back and 2 * synced > sum(one.bytes for one in writes)):
            return None
        if not (syncs := self._caches.syncs(sync.grows)):
            return None
        return _nearest(sync.size, syncs), max(_time_of(sync.size, syncs) - self._least_sync, 0) / sync.size

    @cached_property
    def _least_sync(self) -> float:
        """With next to nothing left to write, on a client that writes back."""
        return min(filter(None, map(self._caches.time, ("sync", "sync-appended", "flush"))), default=0.0)

    @cached_property
    def _overflow(self) -> tuple[Source, float] | None:
        """If the job leaves more in the cache than fits: the samples of draining it, and a writer's room."""
        room, syncs = self._caches.dirty_bytes, self._caches.syncs(False)
        if not (room and syncs and self._outline.most_unsynced > room):
            return None
        crowded = [one for one in syncs if len(one.levels) > 1]
        return (crowded or syncs)[-1], room / max(self._outline.concurrency[0], 1)

    def _sync(self, demand: Demand) -> Match | None:
        """The writes before it have had their own time already, with their share of a close."""
        writes = self._transfers(("write",), True)
        if demand.flushes_cache and (syncs := self._caches.syncs(demand.grows)):
            size = min(demand.size, self._overflow[1] if self._overflow else math.inf)
            closing = _time_of(size, writes) * _nearest(size, writes).closing_share if writes else 0.0
            whole_time = _time_of(size, syncs)
            time = max(0 if self._drain else whole_time - closing, min(whole_time, self._least_sync))
            return Match(demand, _nearest(size, syncs), time, _sizes(syncs))
        if not (whole := self._sized(demand, self._transfers(("write",), False))):
            return None
        if demand.flushes_cache:
            time = max(whole.time - self._time_of(demand.size, writes), 0)
        else:
            time = whole.time * whole.source.sync_share
        return replace(whole, time=time, is_idle=time < _IDLE_SYNC * whole.time)

    def _sized(self, demand: Demand, sources: Sequence[Source]) -> Match | None:
        if not sources:
            return None
        return Match(
            demand, _nearest(demand.size, sources), self._time_of(demand.size, sources), _sizes(sources)
        )

    def _time_of(self, size: float, sources: Sequence[Source]) -> float:
        largest = max(source.kind.size or 0 for source in sources)
        if self._half_size is None or not 0 < largest < size:
            return _time_of(size, sources)
        return _time_of(largest, sources) * (self._half_size + size) / (self._half_size + largest)

    def _transfers(self, ops: Sequence[str], cached: bool, unaligned: bool = False) -> list[Source]:
        """One for each size. Another use of the cache may stand in, and then another operation."""

        def unlikeness(source: Source) -> tuple[object, ...]:
            kind = source.kind
            return (
                kind.op not in ops,
                kind.op is not None,
                kind.cached != cached,
                kind.cached is not None,
                [*ops, kind.op].index(kind.op),
                not kind.size,
                not kind.has_habits,
                kind.unaligned != unaligned,
            )

        able = [one for one in self._all if one.kind.transfers]
        best = min(map(unlikeness, able), default=None)
        return [source for source in able if unlikeness(source) == best]


def _nearest(size: float, sources: Sequence[Source]) -> Source:
    return min(sources, key=lambda one: distance(one.kind.size, size))


def _sizes(sources: Sequence[Source]) -> tuple[int, ...]:
    return tuple(sorted(one.kind.size for one in sources if one.kind.size))


def _time_of(size: float, sources: Sequence[Source]) -> float:
    times = {source.kind.size: source.typical for source in sources if source.kind.size}
    return along_sizes(size, times) if times else sources[0].typical

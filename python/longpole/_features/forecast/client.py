"""What the client caches, as its samples show. It may cache nothing at all."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from longpole._features.forecast.curves import Source
from longpole._features.forecast.kinds import STREAM_START
from longpole._features.forecast.workload import Demand
from longpole._features.probe.options import STREAM

FOR_EVER = 1e18
# A call that takes less than this share of the storage's time was answered by a cache.
_HIT = 0.3
# A pause that saves less than this share of a call's time saves none.
_LEAST_SAVING = 0.2
# FUSE's by default, for samples that show a lifetime but not its length.
_USUAL_LIFETIME = 1.0
# Of the available memory, what Linux by default lets wait for write-back.
_DIRTY_SHARE = 0.2


class ClientCaches:
    def __init__(self, sources: Sequence[Source], memory: int | None) -> None:
        self._sources, self._memory = sources, memory

    def measured(self, op: str) -> list[Source]:
        """Rising in size."""
        return sorted((one for one in self._sources if one.kind.op == op), key=lambda one: one.kind.size or 0)

    def time(self, op: str) -> float:
        """At the smallest size, or 0 if it was not measured."""
        return next((one.typical for one in self.measured(op)), 0.0)

    def hit(self, op: str) -> float:
        """What a name just looked up adds to a call: nothing, if the kernel has it."""
        return next((one.typical * (one.resource != "memory") for one in self.measured(op)), 0.0)

    def syncs(self, appended: bool) -> list[Source]:
        """One for each size. The other kind stands in for sizes beyond those of the wanted one."""
        plain, grown = self.measured("sync"), self.measured("sync-appended")
        wanted, other = (grown, plain) if appended else (plain, grown)
        largest = max((one.kind.size or 0 for one in wanted), default=0)
        return wanted + [one for one in other if (one.kind.size or 0) > 2 * largest]

    @cached_property
    def cold_lookup(self) -> tuple[Source, float] | None:
        """The samples for a name that the client does not know, and how long its look-up takes.

        A file that another host made shows more of that time than a missing one, such as asking for its size.
        """
        found = [(one, one.typical) for one in self.measured("lookup-new")]
        stats = {one.kind.cached: one for one in self.measured("stat")}
        if True in stats and False in stats and stats[True].typical < _HIT * stats[False].typical:
            found.append((stats[False], stats[False].typical - stats[True].typical))
        return max(found, key=lambda each: each[1], default=None)

    def lifetime(self, op: str) -> float:
        """For how long the client trusts the answer to this kind of look-up."""
        if self.cold_lookup and self.cold_lookup[0].resource == "memory":
            return FOR_EVER  # A local file system has no cause to forget.
        if not self.cold_lookup or self.time(op) > _HIT * self.cold_lookup[1]:
            return 0.0
        # A client that asks for a file's name every time may still keep the others.
        return self._lifetime_shown_by("lookup-old") if self.lifetime_is_measurable else _USUAL_LIFETIME

    @property
    def lifetime_is_measurable(self) -> bool:
        return self.cold_lookup is not None and self.time("lookup") <= _HIT * self.cold_lookup[1]

    @property
    def learns_names_by_listing(self) -> bool:
        if not (self.lifetime_is_measurable and self.measured("lookup-listed")):
            return False
        return self._lifetime_shown_by("lookup-listed") > 2 * self._lifetime_shown_by("lookup-old")

    def _lifetime_shown_by(self, op: str) -> float:
        """The age of a name that best divides its quick look-ups from its slow ones."""
        level = next((one.levels[0] for one in self.measured(op)), None)
        if not (level and self.cold_lookup) or not (slow := level.seconds > _HIT * self.cold_lookup[1]).any():
            return FOR_EVER
        if level.starts is None or len(slow) < 2:
            return _USUAL_LIFETIME
        # The file was made just before the first look-up, and each slow one learns the name anew.
        learnt = np.maximum.accumulate(np.where(slow, level.starts, level.starts[0]))
        ages = level.starts[1:] - learnt[:-1]
        order = np.argsort(ages)
        mistakes = np.cumsum([0, *np.where(slow[1:][order], 1, -1)])
        if (best := int(mistakes.argmin())) == len(ages):
            return FOR_EVER
        return float(np.array([0, *ages[order]])[best : best + 2].mean())

    def still_holds(self, read: Demand) -> bool:
        """Whether data that the host has seen is in its cache when it reads it again."""
        reuse = read.reuse
        if self._memory and reuse.room > self._memory:
            return False
        cold = (one for one in self._sources if one.kind.op in ("read", STREAM_START) and not one.kind.cached)
        hit = _HIT * min((one.unthrottled for one in cold), default=FOR_EVER)
        trials = ["read-reopened"] * reuse.reopened + ["read-written"] * reuse.written
        trials += ["read-patched"] * reuse.patched
        found = (one for op in trials for one in self.measured(op))
        return all(one.typical < hit or one.resource == "memory" for one in found)

    @cached_property
    def read_ahead(self) -> float:
        """How much of a stream's time the client can spend before the reads are asked for."""
        streams = {one.kind.size: one for one in self.measured(STREAM)}
        savings = [one.levels[0].stall for one in streams.values()]
        for late in self.measured("read-late"):
            if (stream := streams.get(late.kind.size)) and late.typical < (
                1 - _LEAST_SAVING
            ) * stream.typical:
                savings.append(stream.typical - late.typical)
        return max(savings, default=0.0)

    @cached_property
    def early_write_back(self) -> float:
        """The share of what a close has to write that the client writes beforehand, given the time."""
        flushes, late = self.measured("flush"), self.time("flush-late")
        if len(flushes) < 2 or not late or flushes[-1].resource == "memory":
            return 0.0
        least, whole = flushes[0].typical, flushes[-1].typical
        saving = whole - max(late, least)
        return saving / (whole - least) if saving > _LEAST_SAVING * whole else 0.0

    @property
    def dirty_bytes(self) -> float | None:
        """How many may wait for write-back, on all hosts together."""
        hosts = max(level.hosts for one in self._sources for level in one.levels)
        return self._memory and _DIRTY_SHARE * self._memory * hosts

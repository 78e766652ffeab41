"""What a trace asks of the storage."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.trace_warnings import TraceWarnings
from longpole._features.probe.options import MAPPED_OPS

DATA_OPS = ("read", "write", "sync")


class Reuse(msgspec.Struct, frozen=True):
    reopened: bool = False
    written: bool = False
    patched: bool = False
    room: int = 0

    @property
    def is_in_doubt(self) -> bool:
        return self != Reuse()


class Demand(msgspec.Struct, frozen=True):
    """The like requests of nearly one size. crates/simulation explains the fields."""

    op: str
    way: str
    pattern: str
    reuse: Reuse
    shared: bool
    unaligned: bool
    count: int
    bytes: float
    closes: int
    traced_seconds: float

    @property
    def size(self) -> float:
        return self.bytes / self.count

    @property
    def moves_data(self) -> bool:
        return self.op in DATA_OPS

    @property
    def is_mapped(self) -> bool:
        return self.op in (*MAPPED_OPS, "fault-stream")

    @property
    def measured_as(self) -> str:
        return "write" if self.op == "sync" else self.op

    @property
    def cached(self) -> bool:
        return self.way == "cached" and self.op != "sync"

    @property
    def flushes_cache(self) -> bool:
        return (self.op, self.way) == ("sync", "cached")

    @property
    def grows(self) -> bool:
        return self.pattern in ("appends", "fills")

    @property
    def is_lookup(self) -> bool:
        return self.op in ("lookup", "lookup-listed", "lookup-directory", "lookup-missing")

    def evicted(self) -> "Demand":
        """The same reads, if the cache no longer has their data."""
        return msgspec.structs.replace(self, way="direct", reuse=Reuse())


class Roles(msgspec.Struct, frozen=True):
    traced_ranks: int
    count: int
    has_leader: bool


class Outline(msgspec.Struct, frozen=True):
    demands: tuple[Demand, ...]
    main_files: dict[str, int | None]
    """For reads and for writes: the length of the file that gets most of the random ones, if one does."""
    held_seconds: float
    inputs: int
    """The files and directories that the job found in place."""
    loaders: int
    """The loops that are fed by workers."""
    steps: int
    concurrency: tuple[int, int]
    """The most requests at once: for data, and for metadata."""
    traced_seconds: float
    warnings: TraceWarnings
    roles: Roles | None

    def concurrency_of(self, demand: Demand) -> int:
        return self.concurrency[not (demand.moves_data or demand.is_mapped)]

    @property
    def most_unsynced(self) -> float:
        """The bytes that wait in the cache if only the job's own syncs write them."""
        syncs = [demand for demand in self.demands if demand.flushes_cache]
        written = sum(demand.bytes for demand in self.demands if demand.op == "write" and demand.cached)
        at_once = (demand.size * min(demand.count, self.concurrency[0]) for demand in syncs)
        return max(written - sum(demand.bytes for demand in syncs), 0) + max(at_once, default=0)


@dataclass(frozen=True)
class Workload:
    script: _native.Script
    outline: Outline

    @staticmethod
    def of(graph: _native.Graph, ranks: int | None = None) -> "Workload":
        try:
            script = _native.Script(graph, ranks)
        except _native.Unscalable as cause:
            raise InputError(
                f"the trace cannot be scaled to {ranks:,} ranks, because {cause}. "
                "Trace a run of the size that you need, on any storage."
            ) from None
        outline = msgspec.json.decode(script.outline, type=Outline)
        outline.warnings.refuse_unusable()
        return Workload(script, outline)

    def warnings(self) -> Iterator[Caveat]:
        yield from self.outline.warnings.caveats(self.outline.traced_seconds)
        if roles := self.outline.roles:
            leader = " Rank 0 is like no other, and its own work is taken not to grow." * roles.has_leader
            yield Caveat(
                "scaled",
                f"each new rank repeats the work of one of the {roles.traced_ranks:,} traced ranks, and MPI "
                f"takes no longer than it did.{leader}",
                "That does not hold for a problem of fixed size.",
            )

"""What a trace asks of the storage."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.trace_warnings import TraceWarnings

DATA_OPS = ("read", "write", "sync")


class Demand(msgspec.Struct, frozen=True):
    """The requests of one operation and nearly one size. crates/simulation explains the fields."""

    op: str
    way: str
    count: int
    bytes: float
    shared: int
    appending: int
    filling: int
    streaming: int
    closes: int
    traced_seconds: float

    @property
    def size(self) -> float:
        return self.bytes / self.count

    @property
    def moves_data(self) -> bool:
        return self.op in DATA_OPS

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
    def habits(self) -> dict[str | None, int]:
        """How many there are of each of the probe's habits."""
        counts: dict[str | None, int] = {
            "appended": self.appending,
            "sparse": self.filling,
            "streamed": self.streaming,
        }
        return {None: self.count - sum(counts.values()), **counts}


class Roles(msgspec.Struct, frozen=True):
    traced_ranks: int
    count: int
    has_leader: bool


class Outline(msgspec.Struct, frozen=True):
    demands: tuple[Demand, ...]
    held_seconds: float
    steps: int
    concurrency: tuple[int, int]
    """The most requests at once: for data, and for metadata."""
    traced_seconds: float
    warnings: TraceWarnings
    roles: Roles | None

    def concurrency_of(self, demand: Demand) -> int:
        return self.concurrency[not demand.moves_data]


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
        if outline.warnings.cycle:
            raise InputError(outline.warnings.describe_cycle())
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

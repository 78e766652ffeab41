"""A trace as a table with a row for each step, which a remedy reads and rewrites."""

import re
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from longpole import _native
from longpole._base.samples import Floats
from longpole._base.trace_warnings import TraceWarnings
from longpole._models.memory import memory_time

Integers = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

_RANK = re.compile(r"(?:job\d+\.)?(?:torch\d*\.)?rank\d+")


class Op(IntEnum):
    """crates/graph/src/rewrite explains them."""

    NOTHING, READ, WRITE, SYNC, OPEN, CLOSE, LOOKUP, MISSING = range(8)
    INDIRECT_READ, INDIRECT_WRITE, REAP, OTHER_IO, SIGNAL, WAIT, BLOCKED = range(8, 15)


class Task(msgspec.Struct, frozen=True):
    name: str
    host: int
    process: int

    @property
    def rank(self) -> str | None:
        return found[0] if (found := _RANK.match(self.name)) else None


class Batch(msgspec.Struct, frozen=True):
    worker: int
    asked: float
    asking: int
    ready: int
    arrival: int


class Loader(msgspec.Struct, frozen=True):
    """crates/graph/src/loaders.rs explains it and its batches."""

    consumer: int
    workers: int
    batches: tuple[Batch, ...]


class Tables(msgspec.Struct, frozen=True):
    tasks: tuple[Task, ...]
    loaders: tuple[Loader, ...]
    trace_warnings: TraceWarnings


@dataclass(frozen=True, eq=False)
class Calls:
    """A task's rows stand together, in its order. Times are in seconds."""

    graph: _native.Graph
    """As traced."""
    tables: Tables
    paths: list[str]
    parents: tuple[int, ...]
    """For each thread that a remedy has added, the traced task that it works for."""

    origin: Integers
    task: Integers
    op: NDArray[np.uint8]
    file: Integers
    """For a signal or a wait, its gate."""
    handle: Integers
    offset: Integers
    """For an open, its flags."""
    bytes: Integers
    compute: Floats
    """Before the step."""
    seconds: Floats
    start: Floats
    """As traced."""

    @staticmethod
    def of(graph: _native.Graph) -> "Calls":
        tables = msgspec.json.decode(_native.graph_tables(graph), type=Tables)
        tables.trace_warnings.refuse_unusable()
        return Calls(graph, tables, graph.paths, (), **_native.graph_rows(graph))

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def as_graph(self) -> tuple[_native.Graph, float]:
        """With its running time."""
        if rewritten := _native.rewrite_graph(self.graph, self.columns, list(self.parents)):
            return rewritten
        raise AssertionError("a remedy has made tasks wait for each other")

    def changed(self, rows: Integers, **values: ArrayLike) -> "Calls":
        columns = {name: getattr(self, name).copy() for name in values}
        for name, value in values.items():
            columns[name][rows] = value
        return replace(self, **columns)

    def taken(self, rows: Integers) -> "Calls":
        """The table of these rows, which may repeat."""
        columns: dict[str, Any] = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, **columns)

    def without(self, rows: Integers) -> "Calls":
        """The computation before those calls stays."""
        return self.changed(rows, op=Op.NOTHING, seconds=0)

    def made_direct(self, rows: Integers) -> "Calls":
        """The copies and page faults among these rows become plain reads and writes."""
        rows = rows[np.isin(self.op[rows], (Op.INDIRECT_READ, Op.INDIRECT_WRITE))]
        ops = np.where(self.op[rows] == Op.INDIRECT_READ, Op.READ, Op.WRITE)
        return self.changed(rows, op=ops) if len(rows) else self

    @cached_property
    def is_io(self) -> Mask:
        return (self.op >= Op.READ) & (self.op <= Op.OTHER_IO)

    @cached_property
    def is_data(self) -> Mask:
        return (self.op >= Op.READ) & (self.op <= Op.WRITE)

    @cached_property
    def is_from_memory(self) -> Mask:
        return self.seconds < memory_time(self.bytes, False)

    @cached_property
    def by_file(self) -> Integers:
        """The rows of I/O, ordered by task, then by file, and then in time."""
        rows = np.flatnonzero(self.is_io)
        return rows[np.argsort(self.task[rows].astype(np.int64) << 32 | self.file[rows], kind="stable")]

    def on_files(self, *ops: Op) -> Integers:
        """Those of ``by_file`` with these operations."""
        rows: Integers = self.by_file[np.isin(self.op[self.by_file], ops, kind="table")]
        return rows

    def uses(self, rows: Integers) -> Integers:
        """For rows in the order of ``by_file``, a number that rises with each new task or file."""
        return numbered(self.task[rows], self.file[rows])

    def has_flag(self, rows: Integers, flags: int) -> Mask:
        """Whether their file was opened with any of these."""
        opens = np.flatnonzero(self.op == Op.OPEN)
        return np.isin(self.handle[rows], self.handle[opens[self.offset[opens] & flags != 0]])

    def files_of(self, rows: Integers | Mask) -> Mask:
        """By file: whether one of these rows of I/O names it."""
        return np.bincount(self.file[rows], minlength=len(self.paths)) > 0

    def rows_of(self, files: Mask) -> Integers:
        """All I/O on these files, in the table's order."""
        rows = np.flatnonzero(self.is_io)
        rows = rows[files[self.file[rows]]]
        return rows

    @cached_property
    def is_written(self) -> Mask:
        """By file, in whatever way."""
        return self.files_of((self.op == Op.WRITE) | (self.op == Op.INDIRECT_WRITE))

    @cached_property
    def is_indirect(self) -> Mask:
        """By file: whether it is also mapped, or read or written through a queue or by a copy."""
        return self.files_of((self.op == Op.INDIRECT_READ) | (self.op == Op.INDIRECT_WRITE))

    @cached_property
    def is_shared(self) -> Mask:
        """By file: whether several processes move its data."""
        rows = self.on_files(Op.READ, Op.WRITE)
        rows = rows[starts(self.uses(rows))]
        processes = np.array([task.process for task in self.tasks])[self.task[rows]]
        files = np.unique(processes << 32 | self.file[rows]) & 0xFFFFFFFF
        return np.bincount(files, minlength=len(self.paths)) > 1

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        """An added thread goes by its parent's name."""
        return (*self.tables.tasks, *(self.tables.tasks[parent] for parent in self.parents))

    @cached_property
    def ranks(self) -> tuple[list[str], Integers]:
        """The names of the MPI ranks, and each task's place among them, or -1."""
        places: dict[str, int] = {}
        found = [places.setdefault(task.rank, len(places)) if task.rank else -1 for task in self.tasks]
        return list(places), np.array(found, np.int64)

    @cached_property
    def bytes_by_rank(self) -> Floats:
        """In whatever way they were moved."""
        names, ranks = self.ranks
        return sums(ranks + 1, sums(self.task, self.bytes * self.is_io, len(ranks)), len(names) + 1)[1:]


def numbered(*keys: NDArray[Any]) -> Integers:
    """Numbers the runs of rows in which no key changes, from 0."""
    begins = np.zeros(len(keys[0]), bool)
    for key in keys:
        begins[1:] |= key[1:] != key[:-1]
    return np.cumsum(begins)


def starts(groups: Integers) -> Integers:
    """Where each of the ``numbered`` groups begins."""
    return np.flatnonzero(np.diff(groups, prepend=-1))


def ends(groups: Integers) -> Integers:
    """Where each has its last row."""
    return np.flatnonzero(np.diff(groups, append=-1))


def sums(groups: Integers, values: ArrayLike, length: int = 0) -> Floats:
    return np.bincount(groups, np.asarray(values, float), length).astype(float)


def medians(groups: Integers, values: Floats, level: float = 0.5) -> Floats:
    """By group, or another quantile. The groups count from 0, in any order."""
    counts = np.bincount(groups)
    places: Integers = np.cumsum(counts) - counts + (level * (counts - 1)).astype(int)
    return values[np.lexsort((values, groups))[places]]

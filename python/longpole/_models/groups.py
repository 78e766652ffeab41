"""Splits samples into groups of like requests, each in time order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.samples import Floats, Label, Rows, Samples, partition
from longpole._base.units import format_size
from longpole._base.wording import printable
from longpole._inputs import read_samples
from longpole._models.options import GroupOptions

Key = Mapping[str, Label]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Group:
    key: Key
    values: Floats
    starts: Floats | None = None
    timed_out: int = 0


class Grouping(GroupOptions):
    """Reads samples, and splits them, as the options say."""

    def read(
        self,
        data: object,
        labels: Sequence[str] = (),
        optional_labels: Sequence[str] = (),
        attempts: bool = False,
        rounds: bool = False,
    ) -> Samples:
        """The further labels are loaded, and not grouped by. So are the ``rounds``, if there are any."""
        samples = read_samples(
            data,
            column=self.column,
            unit=self.unit,
            decimal=self.decimal,
            labels=(*as_tuple(self.group_by), *labels),
            optional_labels=optional_labels,
            rounds=self.per_round or (None if rounds else False),
            attempts=attempts,
            clock=attempts,
        )
        pooled = {name.lower() for name in as_tuple(self.pool)}
        return replace(samples, kinds=tuple(kind for kind in samples.kinds if kind.lower() not in pooled))

    def split(self, samples: Samples) -> list[Group]:
        columns = {name: samples.labels[name] for name in (*samples.kinds, *as_tuple(self.group_by))}
        groups = [self._group(samples, key, rows) for key, rows in partition(columns)]
        return sorted(
            groups, key=lambda group: [(isinstance(name, str), name) for name in group.key.values()]
        )

    def _group(self, samples: Samples, key: Key, rows: Rows) -> Group:
        timed_out = 0 if samples.timed_out is None else int(samples.timed_out[rows].sum())
        starts = None if samples.starts is None else samples.starts[rows]
        group = Group(key, np.ascontiguousarray(samples.values[rows]), starts, timed_out)
        if self.per_round and samples.rounds is not None:
            group = _round_maxima(group, samples.rounds[rows])
        if group.starts is not None and np.any(group.starts[1:] < group.starts[:-1]):
            order = np.argsort(group.starts, kind="stable")
            group = replace(group, values=group.values[order], starts=group.starts[order])
        return group if self.block_size is None else _block_maxima(group, self.block_size)


def only(groups: Sequence[Item]) -> Item:
    if len(groups) > 1:
        raise InputError(f"there are {len(groups)} groups of unlike samples. Pick one from .groups.")
    return groups[0]


def as_tuple(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def _round_maxima(group: Group, rounds: NDArray[Any]) -> Group:
    order = np.argsort(rounds, kind="stable")
    firsts = np.flatnonzero(np.diff(rounds[order], prepend=rounds.min() - 1))
    starts = None if group.starts is None else np.minimum.reduceat(group.starts[order], firsts)
    return replace(group, values=np.maximum.reduceat(group.values[order], firsts), starts=starts)


def _block_maxima(group: Group, size: int) -> Group:
    """A last block that is not full is left out, since its maximum would run low."""
    end = len(group.values) // size * size
    if not end:
        raise InputError(f"a block of {size:,} is more than the {len(group.values):,} values that there are.")
    starts = None if group.starts is None else group.starts[:end:size]
    return replace(group, values=group.values[:end].reshape(-1, size).max(axis=1), starts=starts)


def describe(key: Key, among: Sequence[Key] = ()) -> str:
    """A group's name for people. What it shares with all the keys it stands ``among`` is left out."""
    shared = {name for name in key if among and all(other.get(name) == key[name] for other in among)}
    return ", ".join(_phrase(name, value) for name, value in key.items() if name not in shared)


def _phrase(name: str, value: Label) -> str:
    if name == "bytes" and isinstance(value, int):
        return format_size(value)
    if name == "concurrency" and isinstance(value, int):
        return "one at a time" if value == 1 else f"{value} at once"
    return printable(value) if name in ("op", "api") else f"{name} {printable(value)}"

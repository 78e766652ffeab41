"""The samples of one kind of request, at each level of concurrency."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from longpole._base.samples import Floats, Label, Samples, partition
from longpole._base.units import SECONDS_PER

CONCURRENCY = ("concurrency", "threads")
"""The names of a column that says how many requests were under way at once."""

LABELS = ("host", "target", "rank")
"""Those to read with the samples, if they have them."""

NO_ONE = ("", "*")
"""A row that names no single target: an unknown one, or a whole request that was split over several."""

_BULK = 0.9
# A fit needs so many values.
_FEWEST = 5
# Requests that take so many times as long as the lowest level's have waited.
_WAITED = 1.25


@dataclass(frozen=True, eq=False)
class Level:
    concurrency: int | None
    back_to_back: bool
    seconds: Floats
    """In the samples' unit, and in the order of their starts."""
    timed_out: int = 0
    finishes: Floats | None = None
    """Rounds by requests, each row rising: when each request ended, counted from its round's start."""
    hosts: int = 1
    """Those that made one round."""
    members: NDArray[np.unsignedinteger] | None = None
    """For each request, the code of its target."""
    writes_per_file: int | None = None
    """If the files grew. The clients met before they began the next."""
    starts: Floats | None = None
    """In the same unit, if it is back to back."""

    @property
    def count(self) -> int:
        return self.concurrency or 1

    def waits(self, stragglers: int = 0) -> Floats:
        assert self.finishes is not None
        return self.finishes[:, -1 - stragglers]

    @cached_property
    def bulk(self) -> float:
        """The time until nine requests in ten are done. Stragglers hardly move it, and queues do."""
        if self.finishes is None:
            return float(np.quantile(self.seconds, _BULK))
        return float(np.median(bulk_times(self.finishes)))

    @property
    def overlapped(self) -> bool:
        """Whether a round's requests were under way together: its longest lasted for most of it."""
        return bool(2 * np.median(self.seconds.reshape(-1, self.count).max(axis=1)) > np.median(self.waits()))

    @cached_property
    def throughput(self) -> float:
        """Requests in a unit of time, while they were under way."""
        if self.back_to_back:
            return self.count / max(float(self.seconds.mean()), 1e-300)
        # Requests that share a link end together, and those in a queue one after another.
        last = math.inf if self.finishes is None else float(np.median(self.waits()))
        return max(math.ceil(_BULK * self.count) / max(self.bulk, 1e-300), self.count / max(last, 1e-300))


AnyLevel = TypeVar("AnyLevel", bound=Level)


def bulk_times(finishes: Floats) -> Floats:
    place = math.ceil(_BULK * finishes.shape[1]) - 1
    return np.partition(finishes, place, axis=1)[:, place]


def concurrency_column(samples: Samples) -> str | None:
    """Only one that holds counts throughout."""
    name = next((kind for kind in samples.kinds if kind.lower() in CONCURRENCY), None)
    return name if name and all(_is_count(label) for label in samples.labels[name].names) else None


def _is_count(label: Label) -> bool:
    return isinstance(label, int | float) and label >= 1 and label == int(label)


def by_kind(
    samples: Samples, further: Sequence[str] = (), member: str = "target", joins_members: bool = False
) -> Iterator[tuple[Mapping[str, Label], list[Level]]]:
    """Each kind of request, told apart also by the ``further`` labels, with its levels rising."""
    column = concurrency_column(samples)
    names = [
        name
        for name in dict.fromkeys((*samples.kinds, *further))
        if name != column and not (joins_members and name == member)
    ]
    everything = np.arange(len(samples.values))
    kinds = partition({name: samples.labels[name] for name in names})
    for key, rows in sorted(
        kinds, key=lambda kind: [(isinstance(one, str), one) for one in kind[0].values()]
    ):
        own = everything[rows]
        levels = (
            {column: replace(samples.labels[column], codes=samples.labels[column].codes[own])}
            if column
            else {}
        )
        parts = [(own[part], int(at[column]) if column else None) for at, part in partition(levels)]
        pattern = key.get("pattern", samples.settings.get("pattern"))
        back_to_back = pattern == "back-to-back"
        found = [level for part in parts for level in levels_in(samples, *part, back_to_back, member)]
        found.sort(key=lambda level: (level.count, level.hosts))
        if not pattern and _never_idle(with_enough_samples(found)):
            found = [replace(level, back_to_back=True, finishes=None) for level in found]
        yield key, found


def _never_idle(levels: Sequence[Level]) -> bool:
    """Whether levels without rounds kept the queue full. In a round, the first requests find it empty."""
    lowest, top = levels[0], levels[-1]
    if top.finishes is not None or top.count == lowest.count:
        return False
    first = np.quantile(top.seconds, lowest.count / top.count / 2)
    return bool(first > _WAITED * np.median(lowest.seconds))


def with_enough_samples(levels: Sequence[Level]) -> Sequence[Level]:
    """The lowest must allow a fit, and a higher one needs as many, or a round. If none is left, all."""
    usable = dropwhile(lambda level: len(level.seconds) < _FEWEST, levels)
    return [level for level in usable if len(level.seconds) >= min(level.count, _FEWEST)] or levels


def levels_in(
    samples: Samples,
    rows: NDArray[np.intp],
    concurrency: int | None,
    back_to_back: bool,
    member: str = "target",
) -> Iterator[Level]:
    """Of like ``rows`` at one concurrency: a level for each number of hosts that made a round."""
    if samples.starts is not None:
        rows = rows[np.argsort(samples.starts[rows], kind="stable")]
    hosts, members = (
        samples.labels[name].codes if name in samples.labels else None for name in ("host", member)
    )

    def level(own: NDArray[np.intp], host_count: int, finishes: Floats | None = None) -> Level:
        timed_out = 0 if samples.timed_out is None else int(samples.timed_out[own].sum())
        codes = None if members is None else members[own]
        found = Level(concurrency, back_to_back, samples.values[own], timed_out, finishes, host_count, codes)
        if not back_to_back or samples.starts is None or samples.unit not in SECONDS_PER:
            return found
        return replace(found, starts=samples.starts[own] / SECONDS_PER[samples.unit])

    rounds = None if back_to_back or not concurrency else _whole_rounds(samples, rows, concurrency)
    if rounds is None:
        yield level(rows, 1 if hosts is None else min(len(np.unique(hosts[rows])), concurrency or 1))
        return
    counts = np.ones(len(rounds), int)
    if hosts is not None:
        counts += np.count_nonzero(np.diff(np.sort(hosts[rounds])), axis=1)
    for count in np.unique(counts).tolist():
        own = rounds[counts == count]
        ends = samples.values[own] + (0 if samples.lags is None or concurrency == 1 else samples.lags[own])
        yield level(own.ravel(), count, np.sort(ends))


def _whole_rounds(samples: Samples, rows: NDArray[np.intp], concurrency: int) -> NDArray[np.intp] | None:
    """The rows, as rounds by requests. None unless most are in rounds that have all their requests."""
    if concurrency == 1:
        return rows[:, None]
    if samples.rounds is None:
        return None
    ordered = rows[np.argsort(samples.rounds[rows], kind="stable")]
    sizes = np.unique(samples.rounds[ordered], return_counts=True)[1]
    whole = ordered[np.repeat(sizes == concurrency, sizes)]
    return whole.reshape(-1, concurrency) if 2 * len(whole) > len(rows) else None


def spread_and_one_host(levels: Sequence[AnyLevel]) -> tuple[list[AnyLevel], list[AnyLevel]]:
    """The levels that used as many hosts as they could, and those that one host of several made alone."""
    most = max(level.hosts for level in levels)
    one_host = [level for level in levels if level.hosts == 1 < min(most, level.count)]
    widest = {level.count: level.hosts for level in sorted(levels, key=lambda level: level.hosts)}
    return [one for one in levels if one.hosts == widest[one.count] and one not in one_host], one_host

"""Sorts the samples by what they can tell: single targets, whole layouts, the limits, collectives."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Caveat, clearly_below
from longpole._base.samples import Label, Samples
from longpole._base.units import SECONDS_PER, parse_size
from longpole._features.advise.result import Collective
from longpole._models.groups import Group, Grouping, Key, describe
from longpole._models.method import Method
from longpole._models.storage.levels import CONCURRENCY, Level, by_kind
from longpole._models.storage.model import Members, StorageModel
from longpole._models.summary import Prepared, merge_warnings, prepare

_SPELLINGS = {
    "op": ("op", "operation", "access", "direction", "rw"),
    "concurrency": CONCURRENCY,
    "bytes": (
        "bytes",
        "size",
        "bs",
        "block_size",
        "blocksize",
        "request_size",
        "transfer_size",
        "xfer",
        "size_bytes",
        "length",
    ),
}
_SIZE_UNITS = ("kib", "mib", "gib", "kb", "mb", "gb")


@dataclass(frozen=True, order=True)
class Kind:
    """What a group of samples is, in the order in which kinds are preferred as the sweep."""

    is_part: bool
    cached: bool
    api: str
    concurrency: int
    other: str
    stripe_count: int
    stripe_size: int
    size: int

    @property
    def setting(self) -> tuple[bool, bool, str, int, str]:
        return self.is_part, self.cached, self.api, self.concurrency, self.other


class SortedSamples:
    def __init__(self, samples: Samples, op: str) -> None:
        if samples.unit not in SECONDS_PER:
            raise InputError("the samples' unit of time is unknown. State it with --unit.")
        self._samples = replace(samples, values=samples.values * SECONDS_PER[samples.unit], unit="s")
        self._op = op
        self._groups = dict(self._by_kind(Grouping()))
        single = [kind for kind in self._groups if kind.is_part or kind.stripe_count == 1]
        if not single:
            raise InputError(
                f"there are no {op}s to single targets. Make a size sweep, as with: "
                f"longpole probe DIR --op {op} --size 128KiB..64MiB --osts any:8 --out sweep.csv"
            )
        sizes = defaultdict(set)
        for kind in single:
            sizes[kind.setting].add(kind.size)
        self._basis = min(single, key=lambda kind: (len(sizes[kind.setting]) == 1, kind))
        self.sweep, self.warnings = self._sweep(
            [kind for kind in single if kind.setting == self._basis.setting]
        )

    def _sweep(self, kinds: Sequence[Kind]) -> tuple[dict[int, Prepared], tuple[Caveat, ...]]:
        most = {kind.size: kind for kind in sorted(kinds, key=lambda kind: len(self._groups[kind].values))}
        groups = [replace(self._groups[kind], key={"bytes": size}) for size, kind in sorted(most.items())]
        prepared, skipped = prepare(groups, "s")
        caveats = merge_warnings([(sample.group.key, sample.warnings) for sample in prepared])
        return {int(sample.group.key["bytes"]): sample for sample in prepared}, (
            *skipped,
            *caveats,
            *self._others(),
        )

    def _others(self) -> Iterator[Caveat]:
        if len({(kind.cached, kind.other) for kind in self._groups}) > 1:
            used = describe(self._groups[self._basis].key)
            yield Caveat(
                "several_sweeps", f"the samples are of several kinds. Those like these were used: {used}."
            )

    def _by_kind(self, grouping: Grouping) -> Iterator[tuple[Kind, Group]]:
        return ((kind, group) for group in grouping.split(self._samples) if (kind := self._kind(group.key)))

    def _kind(self, of_group: Key) -> Kind | None:
        """None for another operation."""
        key = {name.lower(): value for name, value in of_group.items()}
        op, api = str(_take(key, "op") or self._op).lower(), str(_take(key, "api") or "posix")
        kind = Kind(
            is_part=op.endswith("-part"),
            cached=_take(key, "cache") == "keep",
            api="" if api == "posix" else api,
            concurrency=_take_count(key, "concurrency"),
            stripe_count=_take_count(key, "stripe_count"),
            stripe_size=_take_count(key, "stripe_size"),
            size=_take_size(key),
            other=describe(key),
        )
        is_wanted = op.removesuffix("-part").removeprefix("rand") in (self._op, self._op[0])
        return kind if kind.size and is_wanted else None

    def _alike(self, kind: Kind) -> bool:
        return (kind.cached, kind.other) == (self._basis.cached, self._basis.other)

    def count(self, label: str) -> int:
        names = self._samples.labels[label].names if label in self._samples.labels else ()
        return len(set(names) - {"", "*"})

    def layouts(self, size: int) -> Iterator[tuple[tuple[int, int], Prepared]]:
        """The layouts that were measured as such with lone requests of this size."""
        for kind, group in self._groups.items():
            lone = (kind.is_part, kind.api, kind.concurrency, kind.size) == (False, self._basis.api, 1, size)
            if lone and 0 < (kind.stripe_count - 1) * kind.stripe_size < size and self._alike(kind):
                with suppress(InputError):
                    yield (kind.stripe_count, kind.stripe_size), prepare([group], "s")[0][0]

    def _rounds(self) -> dict[Kind, Group]:
        if self._samples.rounds is None:
            return {}
        return {kind: group for kind, group in self._by_kind(Grouping(per_round=True)) if self._alike(kind)}

    def overhead(self) -> float:
        """ψ: the median time by which a striped request outlasts its slowest part."""
        gaps = []
        rounds = self._rounds()
        for whole, group in rounds.items():
            layout = (whole.setting[1:], whole.stripe_count, whole.stripe_size)
            parts = [
                other.values
                for kind, other in rounds.items()
                if kind.is_part
                and (kind.setting[1:], kind.stripe_count, kind.stripe_size) == layout
                and kind.size * kind.stripe_count == whole.size
                and len(other.values) == len(group.values)
            ]
            if not whole.is_part and parts:
                gaps.append(group.values - parts[0])
        return max(float(np.median(np.concatenate(gaps))), 0.0) if gaps else 0.0

    def models(self, method: Method) -> dict[int, StorageModel]:
        """For each size of request to one target that was measured at several levels of concurrency."""
        by_size: dict[int, list[Level]] = defaultdict(list)
        for key, levels in by_kind(self._samples):
            kind = self._kind(key)
            if kind and self._alike(kind) and (kind.is_part, kind.api) == (False, self._basis.api):
                parts = min(kind.stripe_count, -(-kind.size // kind.stripe_size))
                by_size[kind.size // parts] += [_as_parts(level, parts) for level in levels]
        members = Members(
            names=self._samples.labels["target"].names if "target" in self._samples.labels else ()
        )
        models = {}
        for size, levels in by_size.items():
            # Of several at one level, the last is the one with most samples.
            levels.sort(key=lambda level: (level.count, level.hosts, len(level.seconds)))
            distinct = list({(level.count, level.hosts): level for level in levels}.values())
            if len(distinct) > 1:
                with suppress(InputError):
                    models[size] = StorageModel({}, distinct, members, "s", None, method)
        return models

    def collective(self, size: float, ranks: int) -> Collective | None:
        rounds = self._rounds() or self._groups
        pairs = [
            (kind, rival)
            for kind in rounds
            if kind.api == "mpiio-collective"
            for rival in (replace(kind, api="mpiio"), replace(kind, api=""))
            if rival in rounds
        ]
        if not pairs:
            return None
        kind, rival = min(
            pairs,
            key=lambda pair: abs(math.log(pair[0].size / size)) + abs(math.log(pair[0].concurrency / ranks)),
        )
        try:
            together, apart = (
                prepare([rounds[one]], "s")[0][0].summary.quantiles["0.5"] for one in (kind, rival)
            )
        except InputError:
            return None
        faster = (
            "collective"
            if clearly_below(together, apart)
            else "independent"
            if clearly_below(apart, together)
            else None
        )
        return Collective(
            bytes=kind.size,
            concurrency=kind.concurrency,
            independent=apart,
            collective=together,
            faster=faster,
        )


def _as_parts(level: Level, parts: int) -> Level:
    """A striped request is so many requests at once, of which only the last one's end is known."""
    if parts == 1:
        return level
    finishes = None if level.finishes is None else level.finishes.repeat(parts, axis=1)
    seconds = level.seconds.repeat(parts)
    return replace(level, concurrency=level.count * parts, seconds=seconds, finishes=finishes, members=None)


def _take(key: dict[str, Label], meaning: str) -> Label | None:
    return next((key.pop(name) for name in _SPELLINGS.get(meaning, [meaning]) if name in key), None)


def _take_count(key: dict[str, Label], meaning: str) -> int:
    count = _take(key, meaning)
    return count if isinstance(count, int) and count > 0 else 1


def _take_size(key: dict[str, Label]) -> int:
    size, unit = _take(key, "bytes"), ""
    for name in list(key) if size is None else []:
        stem, _, suffix = name.rpartition("_")
        if stem in _SPELLINGS["bytes"] and suffix in _SIZE_UNITS:
            size, unit = key.pop(name), suffix
    if size is None:
        raise InputError('the samples do not say how large each request was. They need a column "bytes".')
    return parse_size(f"{size}{unit}") if size != "" else 0

"""One storage system's samples, by operation, size and concurrency."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats, Label, Labels, Samples, partition, refuse_aggregates
from longpole._base.units import SECONDS_PER
from longpole._features.blame.rows import FACTORS
from longpole._features.blame.run import blame_samples
from longpole._features.forecast.kinds import STREAM_START, Kind
from longpole._features.forecast.throttling import Pace, is_read_ahead, paces_of, without_debts
from longpole._features.probe.options import OPS, PREPARED_OPS, STREAM, UNALIGNED_WRITE
from longpole._inputs import Data
from longpole._inputs.tables.cells import make_labels
from longpole._models.groups import Grouping
from longpole._models.method import Method
from longpole._models.options import ValueOptions
from longpole._models.storage.levels import LABELS, Level, levels_in, spread_and_one_host
from longpole._models.storage.rate_limit import usual_stall

_MOST_SIZES = 40
_TOLD_APART = ("op", "bytes", "concurrency", "cache", "pattern", "api", "files", "bypass", "sharing")
_SYNC, _CLOSE, _OFFSET = "sync_seconds", "close_seconds", "offset"
# A stream's reads are those of a cache if most of their time goes to stalls of so many medians.
_STALL_IN_MEDIANS = 4
# Of a sync's time.
_QUICK = 0.2
_STALLS_PER_BATCH, _MOST_BATCHES = 4, 40


@dataclass(frozen=True, eq=False)
class ProbedLevel(Level):
    sync_share: float = 0.0
    closing_share: float = 0.0
    """Of ``seconds``, what was spent only when the file was closed."""
    stall: float = 0.0
    """If a stream came in bursts, the wait for one. ``seconds`` then has the means over several."""
    pace: Pace | None = None


@dataclass(frozen=True)
class Measurements:
    kinds: Mapping[Kind, Sequence[ProbedLevel]]
    """The levels rise in concurrency."""
    memory: int | None = None
    """What the probe's host had available."""
    filesystem: str = ""


@dataclass(frozen=True)
class _Rows:
    """Those of one kind at one concurrency."""

    kind: Kind
    key: Mapping[str, Label]
    rows: NDArray[np.intp]

    def levels(self, samples: Samples) -> Iterator[Level]:
        back_to_back = _setting(self.key, samples, "pattern") == "back-to-back"
        return levels_in(samples, self.rows, _count(self.key, "concurrency"), back_to_back)

    def parts(self, offsets: Floats) -> Iterator["_Rows"]:
        """A file's first read has nothing read ahead for it, and its first write is aligned."""
        first = offsets[self.rows] == 0
        if self.kind.op == STREAM and first.any():
            yield _Rows(replace(self.kind, op=STREAM_START), self.key, self.rows[first])
        if self.kind.op != STREAM and (first.all() or not self.kind.unaligned):
            yield self
        elif not first.all():
            yield replace(self, rows=self.rows[~first])


def read_system(data: Data, options: ValueOptions) -> Samples:
    samples = options.part(Grouping).read(
        data, optional_labels=(*LABELS, _SYNC, _CLOSE, _OFFSET), rounds=True
    )
    refuse_aggregates(samples, "forecast")
    name = ", ".join(samples.sources) or "the samples"
    if samples.unit not in SECONDS_PER:
        found = f"is in {samples.unit}" if samples.unit else "does not say its unit"
        raise InputError(f"a forecast needs response times, and {name} {found}. Use --column or --unit.")
    if samples.values.min() < 0:
        raise InputError(f"{name} has negative values, so they are not response times.")
    return samples


def suspects(samples: Samples, method: Method) -> set[tuple[str, str]]:
    """The targets and hosts that ``blame`` names, each with its column."""
    found = blame_samples(samples, method)
    return {(suspect.by, suspect.name) for suspect in found.suspects} if found else set()


def members(samples: Samples) -> set[tuple[str, str]]:
    return {(by, str(name)) for by in FACTORS if by in samples.labels for name in samples.labels[by].names}


def arrange(samples: Samples, mended: Collection[tuple[str, str]] = ()) -> tuple[Measurements, list[Caveat]]:
    """The rows of the ``mended`` targets and hosts are left out, so that their peers stand for them."""
    factor = SECONDS_PER[samples.unit or "s"]
    lags = None if samples.lags is None else samples.lags * factor
    samples = replace(samples, values=samples.values * factor, lags=lags, unit="s")
    kept = np.ones(len(samples.values), bool)
    for by, name in mended:
        labels = samples.labels[by]
        kept &= np.array([str(each) != name for each in labels.names])[labels.codes]

    columns = {name: samples.labels[name] for name in _TOLD_APART if name in samples.labels}
    if "bytes" in columns and len(columns["bytes"].names) > _MOST_SIZES:
        columns["bytes"] = _rounded(columns["bytes"])
    groups = partition(columns)
    # A trace holds MPI-IO as its POSIX calls.
    groups = [(key, rows) for key, rows in groups if key.get("api") in ("posix", "", None)] or groups
    everything = np.arange(len(kept))
    known = [
        _Rows(kind, key, everything[rows][kept[rows]])
        for key, rows in groups
        if (kind := _kind(key, samples))
    ]
    kinds = _levels_by_kind(samples, [group for group in known if len(group.rows)])
    if not kinds:
        raise InputError(
            "with those mended, no samples are left to stand for them."
            if mended
            else f"{', '.join(samples.sources) or 'the input'} has no samples of {', '.join(OPS)}."
        )
    for levels in kinds.values():
        levels[:] = sorted(spread_and_one_host(levels)[0], key=lambda level: level.count)
    mixed = [name for name in samples.kinds if name not in _TOLD_APART and _varies(samples, name, known)]
    message = f"the samples differ in {', '.join(mixed)}, and are taken together."
    caveats = [Caveat("mixed_samples", message, "Give each set-up its own --storage.")] if mixed else []
    memory = samples.settings.get("memory", "")
    filesystem = samples.settings.get("filesystem", "")
    return Measurements(kinds, int(memory) if memory.isdecimal() else None, filesystem), caveats


def _varies(samples: Samples, column: str, groups: Sequence[_Rows]) -> bool:
    """Within one kind of request. Kinds may well differ: on Lustre each has its files' layout."""
    codes: dict[Kind, set[int]] = defaultdict(set)
    for group in groups:
        codes[group.kind].update(np.unique(samples.labels[column].codes[group.rows]).tolist())
    return any(len(seen) > 1 for seen in codes.values())


def _numbers(samples: Samples, column: str) -> Floats:
    if not (labels := samples.labels.get(column)):
        return np.zeros(len(samples.values))
    return np.array([_number(name) for name in labels.names], np.float64).take(labels.codes)


def _number(label: Label) -> float:
    try:
        number = float(str(label).replace(",", "."))
    except ValueError:
        return 0.0
    return number if 0 < number < math.inf else 0.0


def _levels_by_kind(samples: Samples, groups: Sequence[_Rows]) -> dict[Kind, list[ProbedLevel]]:
    syncs, closes, offsets = (_numbers(samples, name) for name in (_SYNC, _CLOSE, _OFFSET))
    samples = _with_hidden_waits(samples, [group for group in groups if group.kind.op == "sync"])
    whole: dict[Kind, list[Level]] = defaultdict(list)
    for group in groups:
        kind, firsts = group.kind, samples.values[group.rows[offsets[group.rows] == 0]]
        for level in group.levels(samples):
            if kind.op != STREAM or not is_read_ahead(level, kind.size or 1, firsts):
                whole[kind].append(level)
    paces = paces_of(whole)

    kinds: dict[Kind, list[ProbedLevel]] = defaultdict(list)
    # Writes come last, as they need the time of a close that has little to write.
    for group in sorted(groups, key=lambda group: group.kind.op == "write"):
        own, pace = closes[group.rows], paces.get(group.kind)
        grows = group.kind.op == "write" and group.kind.has_habits and own.any()
        closing = _closing(own, _count(group.key, "concurrency"), kinds) if grows else 0.0
        per_file = round(len(own) / np.count_nonzero(own)) if grows else None
        is_direct = _setting(group.key, samples, "bypass") == "direct"
        for part in group.parts(offsets):
            for level in part.levels(samples):
                level = replace(level if pace else without_debts(level, paces), writes_per_file=per_file)
                syncing = float(syncs[part.rows].mean()) * is_direct
                kinds[part.kind].append(_probed(level, part.kind, syncing, closing, pace))
    return kinds


def _with_hidden_waits(samples: Samples, syncs: Sequence[_Rows]) -> Samples:
    """The probe does not time the write before a sync, but that is where it may wait for another's sync.

    If that write is quick alone, all that it takes longer in a crowd counts as the sync's.
    """
    if not syncs or samples.starts is None or "rank" not in samples.labels:
        return samples
    starts, ranks = samples.starts, samples.labels["rank"].codes
    values, alone = samples.values.copy(), {}
    for group in sorted(syncs, key=lambda group: _count(group.key, "concurrency") or 1):
        rows = group.rows[np.lexsort((starts[group.rows], ranks[group.rows]))]
        others_before = np.searchsorted(np.sort(np.delete(starts, rows)), starts[rows])
        in_one_turn = (np.diff(others_before) == 0) & (ranks[rows[1:]] == ranks[rows[:-1]])
        earlier, later = rows[:-1][in_one_turn], rows[1:][in_one_turn]
        pauses = starts[later] - starts[earlier] - samples.values[earlier]
        if _count(group.key, "concurrency") == 1:
            if len(pauses) and (pause := np.median(pauses)) < _QUICK * np.median(values[rows]):
                alone[group.kind] = pause
        elif group.kind in alone:
            values[later] += np.maximum(pauses - alone[group.kind], 0)
    return replace(samples, values=values)


def _closing(closes: Floats, concurrency: int | None, kinds: Mapping[Kind, Sequence[ProbedLevel]]) -> float:
    """Each write's share of what closing its file took, beyond the time that any such close takes."""
    flush = min((kind for kind in kinds if kind.op == "flush"), key=lambda kind: kind.size or 0, default=None)
    fixed = 0.0
    if flush:
        level = min(kinds[flush], key=lambda level: abs(math.log(level.count / (concurrency or 1))))
        fixed = float(level.seconds.mean())
    return max(float(closes.sum() - fixed * np.count_nonzero(closes)), 0) / len(closes)


def _probed(level: Level, kind: Kind, syncing: float, closing: float, pace: Pace | None) -> ProbedLevel:
    comes_in_bursts = kind.op == STREAM and not pace
    seconds, stall = _smoothed(level.seconds) if comes_in_bursts else (level.seconds + closing, 0.0)
    mean = max(float(seconds.mean()), 1e-12)
    return ProbedLevel(
        **vars(replace(level, seconds=seconds)),
        sync_share=min(syncing / mean, 1.0),
        closing_share=closing / mean,
        stall=stall,
        pace=pace,
    )


def _smoothed(seconds: Floats) -> tuple[Floats, float]:
    """Read-ahead makes most reads quick and a few slow, which is no tail. Also returns such a stall."""
    stall = usual_stall(seconds)
    if stall <= _STALL_IN_MEDIANS * np.median(seconds):
        return seconds, 0.0
    batches = np.clip(np.sum(seconds > stall / 2) // _STALLS_PER_BATCH, 1, _MOST_BATCHES)
    return np.concatenate([np.full(len(one), one.mean()) for one in np.array_split(seconds, batches)]), stall


def _rounded(sizes: Labels) -> Labels:
    """A program's own log has too few samples of each size, so each joins the nearest half doubling."""
    exact = (size if isinstance(size, int | float) and size >= 1 else 0 for size in sizes.names)
    return make_labels((size and round(2 ** (round(2 * math.log2(size)) / 2)) for size in exact), sizes.codes)


def _kind(key: Mapping[str, Label], samples: Samples) -> Kind | None:
    op = str(key.get("op", "")).lower() or None
    unaligned = op == UNALIGNED_WRITE
    op = "write" if unaligned else op
    is_own = op in (*PREPARED_OPS, STREAM) and "cache" in key
    if op not in (*OPS, None) and not is_own:
        return None
    cached = {"keep": True, "bypass": False}.get(str(key.get("cache")))
    shared = _setting(key, samples, "sharing") == "shared"
    return Kind(op, cached, _count(key, "bytes"), _setting(key, samples, "files"), shared, unaligned)


def _setting(key: Mapping[str, Label], samples: Samples, name: str) -> str:
    """A setting in which a system's files differ has become a label."""
    return str(key.get(name, samples.settings.get(name, "")))


def _count(key: Mapping[str, Label], name: str) -> int | None:
    value = key.get(name)
    return int(value) if isinstance(value, int | float) and value >= 1 else None

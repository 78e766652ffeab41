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
from longpole._base.units import SECONDS_PER, format_size
from longpole._features.blame.rows import FACTORS
from longpole._features.blame.run import blame_samples
from longpole._features.forecast.rate_limit import usual_stall
from longpole._features.probe.options import DATA_OPS, OPS, PREPARED_OPS, STREAM, STREAMED
from longpole._inputs import Data
from longpole._inputs.tables.cells import make_labels
from longpole._models.groups import Grouping
from longpole._models.method import Method
from longpole._models.options import ValueOptions
from longpole._models.storage.levels import LABELS, Level, levels_in, spread_and_one_host
from longpole._worker.probe_jobs import GROWTHS

_MOST_SIZES = 40
_TOLD_APART = ("op", "bytes", "concurrency", "cache", "pattern", "api", "files", "bypass", "sharing")
_SYNC, _CLOSE, _OFFSET = "sync_seconds", "close_seconds", "offset"
# A stream's reads are those of a cache if most of their time goes to stalls of so many medians.
_STALL_IN_MEDIANS = 4
_STALLS_PER_BATCH, _MOST_BATCHES = 4, 40

STREAM_START = "stream-start"
"""The first read of a stream, which nothing has read ahead for."""


@dataclass(frozen=True)
class Kind:
    """Requests that are alike but for their concurrency. None is what the samples do not say."""

    op: str | None
    cached: bool | None
    size: int | None
    files: str = ""
    """The probe's setting of that name."""
    shared: bool = False

    @property
    def transfers(self) -> bool:
        return self.op in (*DATA_OPS, STREAM, STREAM_START, None)

    @property
    def has_habits(self) -> bool:
        """Whether it was measured for a trace, with files that grew or were read ahead."""
        return any(habit in self.files for habit in (*GROWTHS, STREAMED))

    def __str__(self) -> str:
        name = f"{self.op or 'request'}s" if self.op in (*OPS, None) else f'"{self.op}" calls'
        return name + (f" of {format_size(self.size)}" if self.size else "")


@dataclass(frozen=True, eq=False)
class ProbedLevel(Level):
    sync_share: float = 0.0
    closing_share: float = 0.0
    """Of ``seconds``, what was spent only when the file was closed."""
    stall: float = 0.0
    """If a stream came in bursts, the wait for one. ``seconds`` then has the means over several."""
    starts: Floats | None = None


@dataclass(frozen=True)
class Measurements:
    kinds: Mapping[Kind, Sequence[ProbedLevel]]
    """The levels rise in concurrency."""
    memory: int | None = None
    """What the probe's host had available."""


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
    samples = replace(
        samples, values=samples.values * factor, lags=None if samples.lags is None else samples.lags * factor
    )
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
    sides = {name: _numbers(samples, name) for name in (_SYNC, _CLOSE, _OFFSET)}
    kinds: dict[Kind, list[ProbedLevel]] = defaultdict(list)
    everything = np.arange(len(kept))
    # Writes come last, as they need the time of a close that has little to write.
    for key, rows in sorted(groups, key=lambda group: group[0].get("op") == "write"):
        for kind, own in _kinds(_kind(key, samples), everything[rows][kept[rows]], sides[_OFFSET]):
            closes = sides[_CLOSE][own]
            closing = _closing(closes, _count(key, "concurrency"), kinds) if kind.op == "write" else 0.0
            kinds[kind] += _levels(
                kind, key, samples, own, sides[_SYNC][own], closes, closing * kind.has_habits
            )
    if not kinds:
        raise InputError(
            "with those mended, no samples are left to stand for them."
            if mended
            else f"{', '.join(samples.sources) or 'the input'} has no samples of {', '.join(OPS)}."
        )
    for levels in kinds.values():
        levels[:] = sorted(spread_and_one_host(levels)[0], key=lambda level: level.count)
    mixed = [
        name for name in samples.kinds if name not in _TOLD_APART and len(samples.labels[name].names) > 1
    ]
    message = f"the samples differ in {', '.join(mixed)}, and are taken together."
    caveats = [Caveat("mixed_samples", message, "Give each set-up its own --storage.")] if mixed else []
    memory = samples.settings.get("memory", "")
    return Measurements(kinds, int(memory) if memory.isdecimal() else None), caveats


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


def _kinds(
    kind: Kind | None, rows: NDArray[np.intp], offsets: Floats
) -> Iterator[tuple[Kind, NDArray[np.intp]]]:
    if kind:
        starts = (offsets[rows] == 0) & (kind.op == STREAM)
        parts = (replace(kind, op=STREAM_START), rows[starts]), (kind, rows[~starts])
        yield from (part for part in parts if len(part[1]))


def _closing(closes: Floats, concurrency: int | None, kinds: Mapping[Kind, Sequence[ProbedLevel]]) -> float:
    """Each write's share of what closing its file took, beyond the time that any such close takes."""
    flush = min((kind for kind in kinds if kind.op == "flush"), key=lambda kind: kind.size or 0, default=None)
    fixed = 0.0
    if flush:
        level = min(kinds[flush], key=lambda level: abs(math.log(level.count / (concurrency or 1))))
        fixed = float(level.seconds.mean())
    return max(float(closes.sum() - fixed * np.count_nonzero(closes)), 0) / len(closes)


def _levels(
    kind: Kind,
    key: Mapping[str, Label],
    samples: Samples,
    rows: NDArray[np.intp],
    syncs: Floats,
    closes: Floats,
    closing: float,
) -> Iterator[ProbedLevel]:
    syncing = float(syncs.mean()) if _setting(key, samples, "bypass") == "direct" else 0.0
    back_to_back = _setting(key, samples, "pattern") == "back-to-back"
    starts = None if samples.starts is None else np.sort(samples.starts[rows])
    files = round(len(closes) / np.count_nonzero(closes)) if kind.has_habits and closes.any() else None
    for level in levels_in(samples, rows, _count(key, "concurrency"), back_to_back):
        seconds, stall = _smoothed(level.seconds) if kind.op == STREAM else (level.seconds + closing, 0.0)
        mean = max(float(seconds.mean()), 1e-12)
        own = replace(level, seconds=seconds, writes_per_file=files if kind.op == "write" else None)
        yield ProbedLevel(
            **vars(own),
            sync_share=min(syncing / mean, 1.0),
            closing_share=closing / mean,
            stall=stall,
            starts=starts if len(seconds) == len(rows) else None,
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
    is_own = op in (*PREPARED_OPS, STREAM) and "cache" in key
    if op not in (*OPS, None) and not is_own:
        return None
    cached = {"keep": True, "bypass": False}.get(str(key.get("cache")))
    shared = _setting(key, samples, "sharing") == "shared"
    return Kind(op, cached, _count(key, "bytes"), _setting(key, samples, "files"), shared)


def _setting(key: Mapping[str, Label], samples: Samples, name: str) -> str:
    """A setting in which a system's files differ has become a label."""
    return str(key.get(name, samples.settings.get(name, "")))


def _count(key: Mapping[str, Label], name: str) -> int | None:
    value = key.get(name)
    return int(value) if isinstance(value, int | float) and value >= 1 else None

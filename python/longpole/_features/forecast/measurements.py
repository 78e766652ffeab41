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
from longpole._features.probe.options import OPS, STREAMED
from longpole._inputs import Data
from longpole._inputs.tables.cells import make_labels
from longpole._models.groups import Grouping
from longpole._models.method import Method
from longpole._models.options import ValueOptions
from longpole._models.storage.levels import LABELS, Level, levels_in, spread_and_one_host
from longpole._worker.probe_jobs import GROWTHS

_MOST_SIZES = 40
_TOLD_APART = ("op", "bytes", "concurrency", "cache", "pattern", "api", "files", "bypass")
_SYNC, _CLOSE = "sync_seconds", "close_seconds"


@dataclass(frozen=True)
class Kind:
    """Requests that are alike but for their concurrency. None is what the samples do not say."""

    op: str | None
    cached: bool | None
    size: int | None
    files: str = ""
    """The probe's setting of that name."""

    @property
    def has_habits(self) -> bool:
        """Whether it was measured for a trace, with files that grew or were read ahead."""
        return any(habit in self.files for habit in (*GROWTHS, STREAMED))

    def __str__(self) -> str:
        return f"{self.op or 'request'}s" + (f" of {format_size(self.size)}" if self.size else "")


@dataclass(frozen=True, eq=False)
class ProbedLevel(Level):
    sync_share: float = 0.0
    closing_share: float = 0.0
    """Of ``seconds``, what was spent only when the file was closed."""


Measurements = Mapping[Kind, Sequence[ProbedLevel]]
"""The levels rise in concurrency."""


def read_system(data: Data, options: ValueOptions) -> Samples:
    samples = options.part(Grouping).read(data, optional_labels=(*LABELS, _SYNC, _CLOSE), rounds=True)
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
    syncs, closes, everything = (
        _side_times(samples, _SYNC),
        _side_times(samples, _CLOSE),
        np.arange(len(kept)),
    )
    kinds: dict[Kind, list[ProbedLevel]] = defaultdict(list)
    for key, rows in groups:
        if (kind := _kind(key, samples)) and kept[rows].any():
            own = everything[rows][kept[rows]]
            kinds[kind] += _levels(kind, key, samples, own, syncs[own], closes[own])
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
    return kinds, [Caveat("mixed_samples", message, "Give each set-up its own --storage.")] if mixed else []


def _side_times(samples: Samples, column: str) -> Floats:
    if not (labels := samples.labels.get(column)):
        return np.zeros(len(samples.values))
    return np.array([_time(name) for name in labels.names], np.float64).take(labels.codes)


def _time(label: Label) -> float:
    try:
        time = float(str(label).replace(",", "."))
    except ValueError:
        return 0.0
    return time if 0 < time < math.inf else 0.0


def _levels(
    kind: Kind,
    key: Mapping[str, Label],
    samples: Samples,
    rows: NDArray[np.intp],
    syncs: Floats,
    closes: Floats,
) -> Iterator[ProbedLevel]:
    # What the closing of a grown file flushed is shared out among its writes.
    closing = float(closes.mean()) if kind.op == "write" and kind.has_habits else 0.0
    syncing = float(syncs.mean()) if _setting(key, samples, "bypass") == "direct" else 0.0
    back_to_back = _setting(key, samples, "pattern") == "back-to-back"
    for level in levels_in(samples, rows, _count(key, "concurrency"), back_to_back):
        mean = max(float(level.seconds.mean()) + closing, 1e-12)
        files = round(len(closes) / np.count_nonzero(closes)) if closing else None
        own = replace(level, seconds=level.seconds + closing, writes_per_file=files)
        yield ProbedLevel(**vars(own), sync_share=min(syncing / mean, 1.0), closing_share=closing / mean)


def _rounded(sizes: Labels) -> Labels:
    """A program's own log has too few samples of each size, so each joins the nearest half doubling."""
    exact = (size if isinstance(size, int | float) and size >= 1 else 0 for size in sizes.names)
    return make_labels((size and round(2 ** (round(2 * math.log2(size)) / 2)) for size in exact), sizes.codes)


def _kind(key: Mapping[str, Label], samples: Samples) -> Kind | None:
    op = str(key.get("op", "")).lower() or None
    if op not in (*OPS, None):
        return None
    cached = {"keep": True, "bypass": False}.get(str(key.get("cache")))
    return Kind(op, cached, _count(key, "bytes"), _setting(key, samples, "files"))


def _setting(key: Mapping[str, Label], samples: Samples, name: str) -> str:
    """A setting in which a system's files differ has become a label."""
    return str(key.get(name, samples.settings.get(name, "")))


def _count(key: Mapping[str, Label], name: str) -> int | None:
    value = key.get(name)
    return int(value) if isinstance(value, int | float) and value >= 1 else None

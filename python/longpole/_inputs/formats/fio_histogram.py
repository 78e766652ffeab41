"""fio's histograms of latency as samples: the logs of --write_hist_log, and the bins of its JSON+.

There are 64 bins to each power of two, unless log_hist_coarseness joins them.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.samples import Floats, Label
from longpole._base.wording import shorten
from longpole._inputs.format import Format, Input
from longpole._inputs.formats import fio, fio_json
from longpole._inputs.runs.printout import Printout
from longpole._inputs.samples.schema import Request, Schema
from longpole._inputs.tables import cells
from longpole._inputs.tables.arrays import ArrayTable, Cells
from longpole._inputs.tables.table import Table

_PER_DOUBLING = 64
# By the number of bins: how many of the finest each joins, and its unit in nanoseconds. fio 2 had fewer.
_LAYOUTS = {
    finest >> coarseness: (1 << coarseness, unit)
    for finest, unit in ((1856, 1), (1216, 1000))
    for coarseness in range(7)
}
_ROW = re.compile(r"\d+ ?([,;\t]) ?[012] ?\1 ?\d+(?: ?\1 ?\d+){19,}")
_MOST_SAMPLES = 20_000_000
_LATENCIES = ("clat", "lat", "slat")


@dataclass(frozen=True)
class _Histogram:
    """Only the bins that hold a request, with their bounds in nanoseconds."""

    labels: dict[str, Label]
    lower: Floats
    upper: Floats
    counts: NDArray[np.int64]


def _lower_bound(index: NDArray[np.int64]) -> Floats:
    doublings = np.maximum(index // _PER_DOUBLING - 1, 0)
    return np.asarray((index - doublings * _PER_DOUBLING) * 2.0**doublings)


def _by_index(labels: dict[str, Label], index: Any, counts: Any, bins: int) -> _Histogram:
    joined, unit = _LAYOUTS[bins]
    lower, upper = (_lower_bound(edge * joined) * unit for edge in (index, index + 1))
    return _Histogram(labels, lower, upper, counts)


def _is_log(file: Input) -> bool:
    row = _ROW.match(file.head)
    return bool(row and row[0].count(row[1]) - 2 in _LAYOUTS)


def _log_samples(file: Input, request: Request) -> tuple[Table, Schema]:
    if request.column:
        raise InputError(f"{file.name} is fio's histogram log, whose columns are bins. Leave out --column.")
    histograms = list(_windows(file))
    return _samples(file.name, histograms, "clat", file.warnings)


def _windows(file: Input) -> Iterator[_Histogram]:
    """A row has the time, the direction, the size of one request, and the counts since the row before."""
    lines = (line for block in file.lines() for line in block.decode(errors="replace").splitlines())
    width, broken = 0, None
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        if broken:
            raise InputError(f"{file.name}, {broken} is no row of fio's histogram log.")
        try:
            row = np.array(re.split("[,;\t]", line), np.int64)
        except (ValueError, OverflowError):
            row = np.zeros(0, np.int64)
        if (
            len(row) != (width := width or len(row))
            or width - 3 not in _LAYOUTS
            or row.min() < 0
            or row[1] > 2
        ):
            broken = f'line {number}: "{shorten(line)}"'
            continue
        index = np.flatnonzero(row[3:])
        yield _by_index(
            {"op": fio.DIRECTIONS[row[1]], "bytes": int(row[2])}, index, row[3:][index], width - 3
        )
    if broken:
        file.warn_cut_short()


def _has_bins(file: Input) -> bool:
    return '"fio version"' in file.head[:65536] and '"bins"' in file.head


def _json_samples(file: Input, request: Request) -> tuple[Table, Schema]:
    try:
        found = [each for report in fio_json.last_reports(file.text) for each in _bins_in(report)]
    except fio_json.NOT_FIO:
        raise InputError(f"{file.name} is cut short, or is not JSON as fio writes it.") from None
    present = [kind for kind in _LATENCIES if any(each == kind for each, _ in found)]
    latency = request.column.lower().removesuffix("_ns") if request.column else [*present, "sync"][0]
    if request.column and latency not in present:
        raise InputError(f'{file.name} has no bins of "{request.column}". It has {", ".join(present)}.')
    return _samples(file.name, [each for kind, each in found if kind in (latency, fio.SYNC)], latency, ())


def _bins_in(printout: Printout) -> Iterator[tuple[str, _Histogram]]:
    jobs = fio_json.jobs_in(fio_json.report_in(printout.text), printout)
    names = {
        id(job): name for name, clones in fio.labelled([job for job, _ in jobs]).items() for job in clones
    }
    for job, entry in jobs:
        for direction in job.flows:
            stats = entry[direction]
            size, rest = divmod(job.flows[direction].moved, stats.get("total_ios") or 1)
            labels: dict[str, Label] = {
                "op": direction,
                "bytes": int(size) if size and not rest else "",
                "job": names[id(job)],
                "host": entry.get("hostname", ""),
            }
            for kind in _LATENCIES:
                if bins := (stats.get(f"{kind}_ns") or stats.get(kind) or {}).get("bins"):
                    yield fio.SYNC if direction == fio.SYNC else kind, _of_bins(labels, bins)


def _of_bins(labels: dict[str, Label], bins: dict[str, int]) -> _Histogram:
    """A key is the middle of its bin, or before fio 3 its index."""
    keys, counts = np.array([(int(key), n) for key, n in bins.items() if key.isdigit() and n > 0], np.int64).T
    if "FIO_IO_U_PLAT_NR" in bins:
        return _by_index(labels, keys, counts, bins["FIO_IO_U_PLAT_NR"])
    half = np.maximum(2.0 ** np.floor(np.log2(np.maximum(keys, 1))) / _PER_DOUBLING, 1) / 2
    return _Histogram(labels, np.maximum(keys - half, 0), keys + half, counts)


def _samples(
    name: str, histograms: list[_Histogram], latency: str, warnings: Iterable[Caveat]
) -> tuple[Table, Schema]:
    if not (total := sum(float(each.counts.sum(dtype=float)) for each in histograms)):
        raise InputError(f"{name}: fio's histograms hold no request.")
    share, random = min(_MOST_SAMPLES / total, 1), np.random.default_rng(0)
    parts = [_requests(each, share, random) for each in histograms]
    owner = np.repeat(np.arange(len(parts), dtype=np.uint32), [len(part) for part in parts])
    columns: list[tuple[str, Cells]] = [("latency_ns", np.concatenate(parts))]
    for key in histograms[0].labels:
        columns.append((key, cells.make_labels([each.labels[key] for each in histograms], owner)))
    table = ArrayTable.of(name, columns)
    kinds = {column.name: column for column in table.columns[1:] if column.name != "host"}
    if len({each.labels.get("job") for each in histograms}) == 1:
        kinds.pop("job", None)
    width = max(
        np.max(each.upper / np.maximum(each.lower, 1) - 1, initial=0, where=each.lower > 127)
        for each in histograms
    )
    message = (
        f"{name} counts requests in bins up to {width:.1%} wide, and not in their order. "
        "If slow requests came in bursts, the intervals are too narrow."
    )
    notes = [*warnings, Caveat("histogram", message, "--write_lat_log logs each request.")]
    if share < 1:
        notes.append(Caveat("thinned", f"{name}: took an even {share:.1%} of its {total:,.0f} requests."))
    traits = {"latency": latency, "entries": "requests"}
    return table, Schema(table.columns[0], "ns", kinds, traits=traits, warnings=tuple(notes))


def _requests(histogram: _Histogram, share: float, random: "np.random.Generator") -> Floats:
    """Spread evenly over their bins, and shuffled: in rising order they would look like a trend."""
    ends = np.cumsum(histogram.counts, dtype=float)
    ranks = np.arange(0.5 if share == 1 else random.random() / share, ends[-1] if len(ends) else 0, 1 / share)
    index = np.searchsorted(ends, ranks, side="right")
    within = 1 - (ends[index] - ranks) / histogram.counts[index]
    return random.permutation(histogram.lower[index] + within * (histogram.upper - histogram.lower)[index])


LOG = Format("fio's histogram log", _is_log, _log_samples, tool="fio")
JSON_PLUS = Format("fio's JSON+ report", _has_bins, _json_samples)

"""Watching a store of 100,000 runs, beside ruptures on the same series in memory."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import ruptures
from longpole._base.runs import OUTPUT, Entry, Metric, Run, Subject
from longpole._base.samples import Floats
from longpole._base.units import format_value
from longpole._store import Store

from benchmarks.timing import LONGPOLE, Row, command_seconds, peak_megabytes, ratio, seconds
from benchmarks.watch_accuracy import pelt
from benchmarks.watch_series import NOISES, noisy

KERNELS, RUNS, METRICS = 100, 1000, 20
START = datetime(2023, 1, 1, tzinfo=timezone.utc)
SAMPLED = 4
"""Series that ruptures' Python search is timed on. All of them would take half an hour."""


def series_of(kernel: int) -> Floats:
    """Every kind of noise, and a step in every fifth kernel."""
    step = 4 * (kernel % 5 == 0)
    return np.array(
        [noisy(NOISES[metric % 3], kernel * METRICS + metric, step, RUNS) for metric in range(METRICS)]
    )


def entry(kernel: int, run: int, values: Floats) -> Entry:
    metrics = tuple(
        Metric(f"time_{place}", value, "s", "smaller") for place, value in enumerate(values.tolist())
    )
    nodes = tuple(f"n{node}" for node in np.random.default_rng([kernel, run]).choice(64, 4, replace=False))
    subject = Subject(f"kernel{kernel}", "cluster", nodes=4)
    environment = {"kernel": f"6.{run // 250}"}
    moment = START + timedelta(days=run, minutes=kernel)
    return Entry(Run("table", "ok", metrics, subject, moment, node_list=nodes, environment=environment))


def recording(path: Path, empty: Path) -> Row:
    """By turns, so that both meet the same disk."""
    one = Entry(entry(0, RUNS, series_of(0)[:, 0]).run, {OUTPUT: b"output\n" * 1000})
    costs = [[seconds(partial(Store(where).add, one), 1) for where in (path, empty)] for _ in range(101)]
    full, bare = np.median(costs, axis=0)
    return "Recording a run, against an empty store", ratio(bare, full), "about 1×"


def measure(folder: Path) -> Iterator[Row]:
    path, everything = folder / "store", [series_of(kernel) for kernel in range(KERNELS)]
    store = Store(path)
    for kernel, series in enumerate(everything):
        store.record(entry(kernel, run, values) for run, values in enumerate(series.T))
    store.pack()
    store.subjects()  # indexes the packed archives
    del store  # saves that index
    flat = np.concatenate(everything)

    began = time.perf_counter()
    for values in flat:
        pelt(values)
    compiled = time.perf_counter() - began
    sample = flat[:: len(flat) // SAMPLED + 1]
    search = ruptures.Pelt(min_size=5)
    python = seconds(lambda: [search.fit_predict(one / 3, 3 * np.log(RUNS)) for one in sample], 1)
    yield (
        "ruptures' Pelt on the 2,000 series, from a sample",
        format_value(python * len(flat) / len(sample), "s"),
        "",
    )

    watch = [LONGPOLE, "watch", "--store", path]
    yield (
        "watch against ruptures' compiled KernelCPD, all judged anew",
        ratio(compiled, command_seconds(watch, 1)),
        "1×",
    )
    Store(path).add(entry(1, RUNS, everything[1][:, 0]))
    yield "  after one more run", ratio(compiled, command_seconds(watch, 1)), ""
    shutil.rmtree(folder / "cache")
    began = time.perf_counter()
    peak = peak_megabytes(watch)
    yield "  with a cold index", ratio(compiled, time.perf_counter() - began), ""
    yield "  peak memory, with a cold index", f"{peak:.0f} MB", "under 1,000 MB"
    yield recording(path, folder / "empty")


def run() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, LONGPOLE_CACHE=f"{folder}/cache"),
    ):
        yield from measure(Path(folder))

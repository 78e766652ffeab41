"""The dashboard's pages over 100,000 stored runs, beside the same pages over 1,000."""

import itertools
import os
import statistics
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest import mock
from urllib.request import ProxyHandler, build_opener

import longpole
import numpy as np
from longpole._base.runs import OUTPUT, Entry, Metric, Run, Subject
from longpole._base.units import format_value
from longpole._dashboard import addresses
from longpole._store import Store, subject_key

from benchmarks.timing import Row, seconds

SMALL, LARGE = (10, 100), (100, 1000)
"""Kernels, and runs of each."""
METRICS, REPEATS = 20, 21
END = datetime(2026, 1, 1, tzinfo=timezone.utc)
PATCH = END - timedelta(days=30)


def entries(kernel: int, days: range) -> Iterator[Entry]:
    """One run a day. One in fifty fails, and a patch slows every fifth kernel."""
    rng = np.random.default_rng([kernel, days.start % 10_000])
    for moment in (END + timedelta(days=day, minutes=kernel) for day in days):
        values = rng.normal(120 if moment > PATCH and kernel % 5 == 0 else 100, 3, METRICS).tolist()
        run = Run(
            "table",
            "failed" if rng.random() < 0.02 else "ok",
            tuple(Metric(f"time_{place}", value, "s", "smaller") for place, value in enumerate(values)),
            Subject(f"kernel{kernel}"),
            moment,
            environment={"linux": "6.1" if moment > PATCH else "5.14"},
        )
        yield Entry(run, {OUTPUT: b"a line of output\n" * 200})


class Served:
    def __init__(self, path: Path, kernels: int, runs: int) -> None:
        self.store = Store(path)
        for first in range(-runs, 0, 50):
            days = range(first, first + 50)
            self.store.record(entry for kernel in range(kernels) for entry in entries(kernel, days))
        self.dashboard = longpole.serve(store=path, port=0)
        self._serials, self._days = itertools.count(), itertools.count()
        key, (run,) = subject_key(Subject("kernel0")), self.store.runs(newest=1)
        self.pages = {
            "overview": addresses.overview(),
            "events": addresses.events(),
            "kernel": addresses.kernel(key),
            "series": addresses.series(key, "time_0"),
            "list of runs": addresses.runs(key),
            "run": addresses.run(run.id),
            "before and after": addresses.comparison(key, PATCH),
            "before and after, all kernels": addresses.comparison(addresses.ALL, PATCH),
            "failures": addresses.failures(),
            "schedule": "schedule.html",
        }

    def fetch(self, page: str, afresh: bool) -> float:
        """An address that has not been seen cannot be answered from memory."""
        url = self.dashboard.url.replace("/?", f"/{self.pages[page]}?visit={afresh and next(self._serials)}&")
        opener = build_opener(ProxyHandler({}))
        return seconds(lambda: opener.open(url).read(), 1)

    def after_a_run(self) -> float:
        day = next(self._days)
        self.store.add(next(entries(0, range(day, day + 1))))
        return self.fetch("overview", True)


def slowdown(times: list[list[float]]) -> str:
    small, large = map(statistics.median, zip(*times, strict=True))
    return f"{large / small:.1f}× ({format_value(large, 's')} against {format_value(small, 's')})"


def run() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, LONGPOLE_CACHE=f"{folder}/cache"),
    ):
        both = [Served(Path(folder, str(size)), *size) for size in (SMALL, LARGE)]
        goal = "at most 3×"
        for page in both[0].pages:
            times = [[each.fetch(page, True) for each in both] for _ in range(REPEATS)]
            yield f"Page: {page}", slowdown(times), goal
        times = [[each.fetch("overview", False) for each in both] for _ in range(REPEATS)]
        yield "The overview again", slowdown(times), goal
        times = [[each.after_a_run() for each in both] for _ in range(REPEATS)]
        yield "The overview, first after a new run", slowdown(times), goal
        for each in both:
            each.dashboard.close()

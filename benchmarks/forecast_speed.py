"""The simulator's speed, its memory, and its agreement with the closed form for the slowest of N."""

import json
import multiprocessing
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from longpole._base.wording import counted
from longpole._features.forecast.estimates import simulate
from longpole._features.forecast.measurements import Kind, Measurements, ProbedLevel
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Workload
from longpole._inputs.traces.draft import Draft
from longpole._inputs.traces.opening import load_graph
from longpole._models.method import Method

from benchmarks.timing import LONGPOLE, Row, peak_megabytes, seconds

BLOCK = 65536
ALPHA = 3.0
EVENTS_TIMED = 20_000_000
EVENTS_PER_STEP = 2


def lock_step(folder: Path, ranks: int, steps: int) -> Path:
    """Each step is a write and a barrier."""
    draft = Draft()
    for rank in range(ranks):
        thread, path = draft.add_rank("host", 1, rank, 0), f"/d/{rank}"
        for step in range(steps):
            write = {"Write": {"offset": step * BLOCK, "length": BLOCK, "style": "Positional"}}
            part = {"communicator": 1, "sequence": step, "member": rank, "size": ranks, "root": 0}
            thread.add(thread.end, thread.end + 1, draft.io(path, rank + 1, write, BLOCK))
            thread.add(thread.end, thread.end, {"Collective": part | {"flow": "All", "phase": "Whole"}})
    draft.save(folder)
    return folder


def pareto_seconds(count: int) -> np.ndarray:
    return (1 + np.random.default_rng(0).pareto(ALPHA, count)) / 1e3


def rate(trace: Path, events: int, cores: int) -> float:
    """Events per second by the wall clock. With 64 servers, every request goes through a heap and a queue."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    workload, alone = Workload.of(load_graph(trace)[0]), pareto_seconds(4000)
    levels = [
        ProbedLevel(1, True, alone, 0),
        ProbedLevel(64, True, alone, 0),
        ProbedLevel(256, True, alone + 3 * alone.mean(), 0),
    ]
    storage = Storage(
        Measurements({Kind("write", True, BLOCK): levels}), workload.outline, Method(replicates=0)
    )
    curves, setting, runs = storage.curves(), storage.setting(1, 1), EVENTS_TIMED // events * cores
    assert storage.servers, "the queue is part of what is timed"
    return runs * events / seconds(lambda: simulate(workload, curves, setting, 0, runs), repeats=2)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        work, steps = Path(scratch), 100
        for ranks, goal in ((1024, "10 million"), (10_000, "5 million")):
            trace = lock_step(work / str(ranks), ranks, steps)
            for cores in sorted({1, len(os.sched_getaffinity(0))}):
                # A process of its own, since a pool of threads keeps its size.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    whole = process.submit(rate, trace, ranks * steps * EVENTS_PER_STEP, cores).result() / 1e6
                found = f"{whole / cores:.1f} million" + f" ({whole:.1f} in all)" * (cores > 1)
                yield f"events per second and core, {ranks:,} ranks on {counted(cores, 'core')}", found, goal

        np.savetxt(samples := work / "samples.txt", pareto_seconds(1_000_000))
        flags = ["--storage", samples, "--unit", "s", "--json"]
        peak = peak_megabytes([LONGPOLE, "forecast", trace, *flags])
        yield "memory for 10,000 ranks and 2 million events", f"{peak:,.0f} MB", "2 GB"

        argv = [LONGPOLE, "forecast", lock_step(work / "once", 10_000, 1), *flags]
        quantiles = json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)["quantiles"]
        for level in ("0.5", "0.99"):
            exact, found = (1 - float(level) ** 1e-4) ** (-1 / ALPHA) / 1e3, quantiles[level]
            value, low, high = (found[part] / exact - 1 for part in ("value", "low", "high"))
            error = f"{value:+.1%} ({low:+.0%} to {high:+.0%})"
            yield f"slowest of 10,000, quantile {level}: error and interval", error, "covers 0"


if __name__ == "__main__":
    for cells in run():
        print(f"| {' | '.join(cells)} |", flush=True)

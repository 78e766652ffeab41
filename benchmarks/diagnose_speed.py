"""The time and memory of a diagnosis of ten million events, beside one forecast. It needs fio."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.timing import LONGPOLE, Row, peak_megabytes

EVENTS, JOBS, BLOCK = 10_000_000, 4, 512


def traced(work: Path, events: int) -> Path:
    """Two jobs write small blocks in order and two read them at random, so several remedies apply."""
    common = [f"--directory={work}", f"--bs={BLOCK}", "--size=32m", f"--io_size={events // JOBS * BLOCK}"]
    jobs = ["--numjobs=2", "--name=log", "--rw=write", "--name=input", "--rw=randread"]
    argv = [LONGPOLE, "trace", "--out", str(out := work / f"{events}.trace"), "--", "fio", *common, *jobs]
    subprocess.run(argv, check=True, capture_output=True)
    return out


def cost(argv: Sequence[object]) -> tuple[float, float, float]:
    """Seconds by the clock and of the processors, and megabytes."""
    began, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = peak_megabytes(argv)
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        work = Path(scratch)
        np.savetxt(samples := work / "samples.txt", np.random.default_rng(0).exponential(1e-3, 4000))
        small, large = traced(work, EVENTS // 10), traced(work, EVENTS)
        tenth, ours = (cost([LONGPOLE, "diagnose", trace]) for trace in (small, large))
        peer = cost([LONGPOLE, "forecast", large, "--storage", samples, "--unit", "s"])
    for place, clock in enumerate(("time", "processor time")):
        found = f"{ours[place] / peer[place]:.2g}× ({ours[place]:.0f} s against {peer[place]:.0f} s)"
        yield f"{clock} for ten million events, over a forecast's", found, "3×"
    yield "memory for one and for ten million events", f"{tenth[2]:,.0f} and {ours[2]:,.0f} MB", "linear"


if __name__ == "__main__":
    for cells in run():
        print(f"| {' | '.join(cells)} |", flush=True)

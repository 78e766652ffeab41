"""Traces the replay benchmark's programs on one storage system, probes others, and runs them there.

It needs Open MPI and /dev/fuse, and root for the throttled disk. To run only some cases, name them:

    python -m benchmarks.forecast_accuracy queueing scaled
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import longpole
from longpole._features.forecast.result import SystemForecast

from benchmarks.loop_disk import throttled_disk
from benchmarks.replay_accuracy import MPIRUN, PAPERS, PROGRAMS
from benchmarks.timing import LONGPOLE, Row, command_seconds, undisturbed
from testbed import slowfs
from testbed.slowfs import Settings
from testbed.system import compile_c

T = TypeVar("T")

STEPS, BLOCK_BYTES, COMPUTE_US = 96, 65536, 5000
DISK_BYTES_PER_SECOND = 20_000_000
# For this long, the kernel would count the set-up for or against a run.
THROTTLE_MEMORY = 0.4
# A disturbed probe spoils a forecast, while a disturbed run is one of several.
SECONDS_FOR_REPEATS = {"probes": 100.0, "runs": 40.0}

TRACED_ON = Settings(servers=16, latency_us=2000)
QUEUEING = Settings(servers=2, latency_us=4000, megabytes_per_s=50)
HEAVY = Settings(servers=16, latency_us=1000, megabytes_per_s=100, jitter_us=3000, pareto_alpha=1.5)
WITH_ROLES = ("Pseudo", "PseudoSync", "PseudoSyncDat")


@dataclass(frozen=True)
class Case:
    title: str
    storage: Settings | None
    """None is the throttled disk."""
    runs: int
    probe: str
    goal: str = "10%"
    range_goal: str | None = None
    programs: Sequence[str] = tuple(PAPERS)
    traced_ranks: int = 4
    ranks: int = 4


CASES = {
    "queueing": Case("queueing storage", QUEUEING, 5, "8s", range_goal="80% or more, within ±5%"),
    "heavy": Case("heavy-tailed storage", HEAVY, 20, "20s", range_goal="80 to 98%"),
    "disk": Case("a throttled disk", None, 5, "12s", range_goal=""),
    "scaled": Case("2 ranks for 8, queueing", QUEUEING, 3, "8s", "15%", None, WITH_ROLES, 2, 8),
}


@dataclass(frozen=True)
class Trial:
    real: Sequence[float]
    low: float
    median: float
    high: float
    from_means: float

    def error(self, seconds: float) -> float:
        return seconds / statistics.median(self.real) - 1


def lay_out(place: Path, ranks: int) -> None:
    """Leaves only Fitness's input, out of the cache."""
    for path in filter(Path.is_file, place.iterdir()):
        path.unlink()
    with (place / "input.0").open("wb") as file:
        file.write(bytes(ranks * STEPS * BLOCK_BYTES))
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Bench:
    """One mount and each program's trace, which all cases share."""

    def __init__(self, work: Path, fs: slowfs.SlowFs) -> None:
        self._work, self._fs, self._spare = work, fs, dict(SECONDS_FOR_REPEATS)

    def trial(self, case: Case, name: str) -> tuple[SystemForecast, list[float]]:
        """The forecast, and the real runs."""
        trace, samples = self._trace(name, case.traced_ranks), self._work / "samples.csv"
        ranks, storage = case.ranks if case.ranks != case.traced_ranks else None, case.storage or Settings()
        with nullcontext(self._fs.path) if case.storage else self._disk() as place:
            self._prepare(name, place, storage, 0)
            probe = partial(longpole.probe_for, trace, place, out=samples, force=True, launcher="local")
            self._calmly("probes", partial(probe, duration=case.probe, concurrency=ranks and f"1..{ranks}"))
            real = [
                self._calmly("runs", partial(self._run, name, place, replace(storage, seed=seed), case.ranks))
                for seed in range(1, case.runs + 1)
            ]
        return longpole.forecast(trace, samples, ranks=ranks).systems[0], real

    def _disk(self) -> AbstractContextManager[Path]:
        return throttled_disk(Path(tempfile.mkdtemp(dir=self._work)) / "disk", DISK_BYTES_PER_SECOND)

    def _trace(self, name: str, ranks: int) -> Path:
        trace = self._work / f"{name}-{ranks}.trace"

        def record() -> None:
            shutil.rmtree(trace, ignore_errors=True)
            command = self._prepare(name, self._fs.path, TRACED_ON, ranks)
            command_seconds([LONGPOLE, "trace", "--out", trace, "--only", self._fs.path, "--", *command], 1)

        if not trace.exists():
            undisturbed(record)
        return trace

    def _run(self, name: str, place: Path, settings: Settings, ranks: int) -> float:
        command = self._prepare(name, place, settings, ranks)
        if place != self._fs.path:
            time.sleep(THROTTLE_MEMORY)
        return command_seconds(command, 1)

    def _prepare(self, name: str, place: Path, settings: Settings, ranks: int) -> list[object]:
        """Returns the command."""
        source, variant = PAPERS[name]
        if not (program := self._work / source).exists():
            compile_c(program, PROGRAMS / f"{source}.c", compiler="mpicc.openmpi")
        self._fs.reset(Settings())
        lay_out(place, ranks if name == "Fitness" else 0)
        self._fs.reset(settings)
        return [*MPIRUN, "-np", ranks, program, place, STEPS, BLOCK_BYTES, COMPUTE_US, "sleep", variant]

    def _calmly(self, what: str, work: Callable[[], T]) -> T:
        """Repeats what was disturbed, until the time for that is spent."""
        starts: list[float] = []

        def attempt() -> T:
            starts.append(time.perf_counter())
            return work()

        if self._spare[what] <= 0:
            return work()
        result = undisturbed(attempt)
        self._spare[what] -= starts[-1] - starts[0]
        if self._spare[what] <= 0:
            print(f"The machine is restless. From here on, disturbed {what} count.", file=sys.stderr)
        return result


def trial(bench: Bench, case: Case, name: str) -> Trial:
    system, real = bench.trial(case, name)
    found = Trial(
        real, *(system.quantiles[level].value for level in ("0.05", "0.5", "0.95")), system.from_means
    )
    print(
        f"{name}, {case.title}: {min(real):.2f} to {max(real):.2f} s, forecast {found.low:.2f} to "
        f"{found.high:.2f} s, median {found.error(found.median):+.1%}, servers {system.servers}"
        + ", rate limit"
        * system.rate_limited,
        file=sys.stderr,
    )
    return found


def rows(case: Case, trials: Sequence[Trial]) -> Iterator[Row]:
    ours = max(abs(one.error(one.median)) for one in trials)
    means = max(abs(one.error(one.from_means)) for one in trials)
    yield f"{case.title}: worst error of the median", f"{ours:.1%} (from means {means:.0%})", case.goal
    if case.range_goal is not None:
        inside = [one.low <= real <= one.high for one in trials for real in one.real]
        widest = max((one.high - one.low) / 2 / one.median for one in trials)
        covered = f"{statistics.mean(inside):.0%} of {len(inside)} runs, within ±{widest:.1%}"
        yield f"{case.title}: the 90% range covers", covered, case.range_goal


def run(cases: Sequence[str] = tuple(CASES)) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        with slowfs.mounted(slowfs.build(work), work / "mount", Settings()) as fs:
            bench = Bench(work, fs)
            for case in map(CASES.__getitem__, cases):
                yield from rows(case, [trial(bench, case, name) for name in case.programs])


if __name__ == "__main__":
    for cells in run(sys.argv[1:] or tuple(CASES)):
        print(f"| {' | '.join(cells)} |", flush=True)

"""Traces the replay benchmark's programs on one storage system, probes others, and runs them there.

It needs Open MPI and /dev/fuse, and root for the throttled disk. To run only some cases, name them:

    python -m benchmarks.forecast_accuracy queueing scaled
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import longpole

from benchmarks.replay_accuracy import MPIRUN, PAPERS, PROGRAMS
from benchmarks.throttled_disk import throttled_disk
from benchmarks.timing import LONGPOLE, Row, command_seconds
from testbed import slowfs
from testbed.slowfs import Settings
from testbed.system import compile_c

STEPS, BLOCK_BYTES, COMPUTE_US = 96, 65536, 5000
STEADY_PROBE, NOISY_PROBE = "8s", "20s"
DISK_BYTES_PER_SECOND = 20_000_000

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
    goal: str = "10%"
    range_goal: str | None = None
    programs: Sequence[str] = tuple(PAPERS)
    traced_ranks: int = 4
    ranks: int = 4


CASES = {
    "queueing": Case("queueing storage", QUEUEING, 5, range_goal="80% or more, within ±5%"),
    "heavy": Case("heavy-tailed storage", HEAVY, 20, range_goal="80 to 98%"),
    "disk": Case("a throttled disk", None, 3),
    "scaled": Case("2 ranks for 8, queueing", QUEUEING, 3, "15%", None, WITH_ROLES, 2, 8),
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


def trial(case: Case, name: str) -> Trial:
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fs = stack.enter_context(slowfs.mounted(slowfs.build(work), work / "mount", Settings()))
        source, variant = PAPERS[name]
        program = compile_c(work / source, PROGRAMS / f"{source}.c", compiler="mpicc.openmpi")

        def prepared(place: Path, settings: Settings, ranks: int) -> list[object]:
            fs.reset(Settings())
            lay_out(place, ranks if name == "Fitness" else 0)
            fs.reset(settings)
            return [*MPIRUN, "-np", ranks, program, place, STEPS, BLOCK_BYTES, COMPUTE_US, "sleep", variant]

        trace, samples, storage = work / "trace", work / "samples.csv", case.storage or Settings()
        command = prepared(fs.path, TRACED_ON, case.traced_ranks)
        command_seconds([LONGPOLE, "trace", "--out", trace, "--only", fs.path, "--", *command], 1)
        place = (
            fs.path
            if case.storage
            else stack.enter_context(throttled_disk(work / "disk", DISK_BYTES_PER_SECOND))
        )
        fs.reset(storage)
        ranks = case.ranks if case.ranks != case.traced_ranks else None
        levels = ranks and f"1..{ranks}"
        duration = STEADY_PROBE if case.storage and not storage.jitter_us else NOISY_PROBE
        longpole.probe_for(trace, place, out=samples, duration=duration, concurrency=levels, launcher="local")
        (system,) = longpole.forecast(trace, samples, ranks=ranks).systems
        seeds = range(1, case.runs + 1)
        real = [
            command_seconds(prepared(place, replace(storage, seed=seed), case.ranks), 1) for seed in seeds
        ]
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
    if case.range_goal:
        inside = [one.low <= time <= one.high for one in trials for time in one.real]
        widest = max((one.high - one.low) / 2 / one.median for one in trials)
        covered = f"{statistics.mean(inside):.0%} of {len(inside)} runs, within ±{widest:.1%}"
        yield f"{case.title}: the 90% range covers", covered, case.range_goal


def run(cases: Sequence[str] = tuple(CASES)) -> Iterator[Row]:
    for case in map(CASES.__getitem__, cases):
        yield from rows(case, [trial(case, name) for name in case.programs])


if __name__ == "__main__":
    for cells in run(sys.argv[1:] or tuple(CASES)):
        print(f"| {' | '.join(cells)} |", flush=True)

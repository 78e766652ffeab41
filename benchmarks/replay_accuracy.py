"""The //TRACE paper's experiment: trace on one storage system, replay on the others, and report the worst.

It needs Open MPI and /dev/fuse, and LAMMPS for the last row. To run only some cases, name them:

    python -m benchmarks.replay_accuracy steady lammps
"""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import longpole

from benchmarks.timing import LONGPOLE, Row, command_seconds, undisturbed
from testbed import slowfs
from testbed.slowfs import Settings
from testbed.system import compile_c

PROGRAMS = Path(__file__).with_name("programs")
ROUNDS = 3

MPIRUN = (
    *("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "mpi_yield_when_idle", "1"),
)

STEADY = (
    Settings(servers=1, latency_us=5000, megabytes_per_s=25),
    Settings(servers=2, latency_us=4000, megabytes_per_s=50),
    Settings(servers=16, latency_us=20_000, megabytes_per_s=100),
)
QUICK = (Settings(servers=1, latency_us=100), Settings(servers=2, latency_us=300), Settings(latency_us=800))

# Each program's source and variant.
PAPERS = {
    "Pseudo": ("pseudo", ""),
    "PseudoSync": ("pseudo", "sync"),
    "PseudoSyncDat": ("pseudo", "syncdat"),
    "Fitness": ("fitness", ""),
    "Quake": ("quake", ""),
}
COMPUTING = {name: PAPERS[name] for name in ("PseudoSyncDat", "Quake")}
OTHERS = {name: ("patterns", name) for name in ("pipeline", "funnel", "halves")}


@dataclass(frozen=True)
class Case:
    title: str
    goal: str
    storage: Sequence[Settings]
    ranks: int
    programs: Mapping[str, tuple[str, str]]
    steps: int = 0
    block_bytes: int = 0
    compute_us: int = 0
    compute: str = "sleep"

    def commands(self, build: Path, place: Path) -> Iterator[tuple[str, list[object]]]:
        launcher = [*MPIRUN, "-np", self.ranks]
        for name, (source, variant) in self.programs.items():
            program = compile_c(build / source, PROGRAMS / f"{source}.c", compiler="mpicc.openmpi")
            sizes = [self.steps, self.block_bytes, self.compute_us]
            yield name, [*launcher, program, place, *sizes, self.compute, variant]
        if not self.programs and shutil.which("lmp"):
            script = ["-in", PROGRAMS / "melt.lammps", "-var", "place", place, "-var", "cells", 12]
            yield "LAMMPS", [*launcher, "lmp", *script, "-log", place / "log", "-screen", "none"]


# Sized so that even the shortest run takes a second.
CASES = {
    "steady": Case("steady storage", "2% and 4%", STEADY, 4, PAPERS, 64, 65536, 5000),
    "patterns": Case("other patterns", "2% and 4%", STEADY, 4, OTHERS, 64, 65536, 5000),
    "quick": Case("requests under 1 ms", "5% and 12%", QUICK, 4, PAPERS, 1500, 4096, 200),
    "spinning": Case("spinning computation", "5% and 12%", STEADY, 2, COMPUTING, 64, 65536, 10_000, "spin"),
    "lammps": Case("LAMMPS", "5% and 12%", STEADY, 2, {}, compute="spin"),
}


def reset(fs: slowfs.SlowFs, case: Case, settings: Settings) -> None:
    """Leaves only Fitness's input."""
    for path in fs.path.iterdir():
        path.unlink()
    with (fs.path / "input.0").open("wb") as file:
        file.truncate(case.ranks * case.steps * case.block_bytes)
    fs.reset(settings)


def errors(case: Case, command: list[object], fs: slowfs.SlowFs, traces: Path) -> dict[str, list[float]]:
    """For each storage system: the worse foreign trace's error, and how far the program itself strays."""

    def ran(settings: Settings, *tracer: object) -> float:
        def once() -> float:
            reset(fs, case, settings)
            return command_seconds([*tracer, *command], 1)

        return undisturbed(once)

    def replayed(trace: Path, mode: str) -> float:
        return undisturbed(lambda: longpole.replay(trace, fs.path, mode=mode, launcher="local").seconds)

    for number, settings in enumerate(case.storage):
        ran(settings, LONGPOLE, "trace", "--out", traces / str(number), "--force", "--only", fs.path, "--")

    found = defaultdict(list)
    for number, settings in enumerate(case.storage):
        real, replays = [], {traces / str(other): [] for other in range(len(case.storage)) if other != number}
        for _ in range(ROUNDS):
            real.append(ran(settings))
            for trace, times in replays.items():
                times.append(replayed(trace, "causal"))
        truth = statistics.median(real)
        # The baseline misses by so much that one run shows it.
        baseline = [replayed(trace, "think-limited") for trace in replays]
        compared = {
            "causal": map(statistics.median, replays.values()),
            "think-limited": baseline,
            "itself": real,
        }
        for what, times in compared.items():
            found[what].append(max((time / truth - 1 for time in times), key=abs))
        print(f"  {truth:.2f} s:", *(f"{what} {found[what][-1]:+.1%}" for what in found), file=sys.stderr)
    return found


def row(title: str, found: Mapping[str, Sequence[float]], goal: str) -> Row:
    sizes = ([abs(miss) for miss in misses] for misses in found.values())
    causal, baseline, itself = (f"{statistics.mean(size):.1%} and {max(size):.1%}" for size in sizes)
    return (f"{title}: mean and worst error", f"{causal} (think-limited {baseline}; itself {itself})", goal)


def run(cases: Sequence[str] = tuple(CASES)) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        with slowfs.mounted(slowfs.build(work), work / "mount", Settings()) as fs:
            for key in cases:
                case, pooled = CASES[key], defaultdict(list)
                for name, command in case.commands(work, fs.path):
                    print(f"{name}, {case.title}", file=sys.stderr)
                    found = errors(case, command, fs, Path(tempfile.mkdtemp(dir=work)))
                    if key == "steady":
                        yield row(name, found, "none")
                    for what, misses in found.items():
                        pooled[what] += misses
                if pooled:
                    yield row(f"{case.title}, {case.ranks} ranks", pooled, case.goal)


if __name__ == "__main__":
    for cells in run(sys.argv[1:] or tuple(CASES)):
        print(f"| {' | '.join(cells)} |", flush=True)

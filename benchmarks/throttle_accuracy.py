"""The //TRACE paper's four experiments with throttling, and the same for programs without MPI.

As there, a program is traced on each of three storage systems and replayed on the other two, and the worse of
those counts. It needs Open MPI and /dev/fuse. To run only some parts, or only some programs, name them:

    python -m benchmarks.throttle_accuracy full Fitness Quake
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import longpole

from benchmarks.replay_accuracy import MPIRUN, PAPERS, PROGRAMS, STEADY
from benchmarks.timing import Row, command_seconds
from testbed import slowfs
from testbed.system import compile_c

ROUNDS = 3
STEPS, BLOCK_BYTES, COMPUTE_US = 16, 65536, 5000
PERIODS = (1, 5, 10, 100, 1000)
MEANS = ("spin", "pipe", "lock", "condition")

# The paper's worst errors, think-limited and with full throttling.
THEIRS = {
    "Pseudo": ("19%", "10% or less"),
    "PseudoSync": ("82%", "17%"),
    "PseudoSyncDat": ("33%", "10%"),
    "Fitness": ("205%", "5%"),
    "Quake": ("26%", "8%"),
}
THEIR_PERIODS = {"PseudoSync": "26% at 1,000", "Fitness": "5% or less", "Quake": "2.9% at 5, 21% at 1,000"}
THEIR_NODES = {"Fitness": "37%, 29%, 17%, 5%", "PseudoSyncDat": "8% with 4 of 8", "Quake": "13% with 2 of 8"}


@dataclass(frozen=True)
class Finding:
    errors: list[float]
    """By storage system."""
    cost: float
    """The time to trace, in runs of the program."""
    runs: int = 0

    def __str__(self) -> str:
        return f"{statistics.mean(self.errors):.1%} and {max(self.errors):.1%}"

    def with_cost(self) -> str:
        return f"{self} at {self.cost:.1f}×"


class Bench:
    def __init__(self, work: Path, places: Sequence[Path]) -> None:
        self._work, self._places = work, places

    def program(self, name: str, ranks: int = 4) -> "Program":
        sizes = [STEPS, BLOCK_BYTES, COMPUTE_US]
        if name in MEANS:
            start = [compile_c(self._work / "turns", PROGRAMS / "turns.c", "-pthread")]
            return Program(start, [*sizes, name], self._work, self._places)
        source, variant = PAPERS[name]
        binary = compile_c(self._work / source, PROGRAMS / f"{source}.c", compiler="mpicc.openmpi")
        return Program([*MPIRUN, "-np", ranks, binary], [*sizes, "sleep", variant], self._work, self._places)


class Program:
    def __init__(
        self, start: Sequence[object], end: Sequence[object], work: Path, places: Sequence[Path]
    ) -> None:
        self._commands = {place: [str(word) for word in (*start, place, *end)] for place in places}
        self._work = work
        self._truths = {
            place: statistics.median(command_seconds(command, 1) for _ in range(ROUNDS))
            for place, command in self._commands.items()
        }

    def judge(self, mode: str = "causal", **options: Any) -> Finding:
        traces, costs, runs = {}, [], 0
        for place, command in self._commands.items():
            traces[place], began = Path(tempfile.mkdtemp(dir=self._work)), time.monotonic()
            throttling = longpole.trace(command, traces[place], only=[place], **options).throttling
            costs.append((time.monotonic() - began) / self._truths[place])
            runs = max(runs, len(throttling.runs) if throttling else 0)
        errors = [
            max(
                abs(_replayed(trace, place, mode) / truth - 1)
                for source, trace in traces.items()
                if source != place
            )
            for place, truth in self._truths.items()
        ]
        print(f"  {mode} {options}:", *(f"{error:.1%}" for error in errors), file=sys.stderr)
        return Finding(errors, statistics.mean(costs), runs)


def _replayed(trace: Path, place: Path, mode: str) -> float:
    return longpole.replay(trace, place, mode=mode, launcher="local", compute="sleep").seconds or 0.0


def compared(bench: Bench, names: Sequence[str], title: str) -> Iterator[Row]:
    """Experiments 1 and 2."""
    pooled = []
    for name in names:
        program = bench.program(name)
        baseline, full = program.judge("think-limited"), program.judge(throttle=True)
        pooled += full.errors
        goal = "paper's worst: {1} (think-limited {0})".format(*THEIRS[name]) if name in THEIRS else "none"
        yield (
            f"{name}: mean and worst error, and cost",
            f"{full.with_cost()} (think-limited {baseline})",
            goal,
        )
    if pooled:
        yield (f"{title}: mean and worst error", str(Finding(pooled, 0)), "4% and 8%")


def periods(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    """Experiment 3."""
    for name in names:
        program = bench.program(name)
        found = (f"{every}: {program.judge(throttle_every=every).with_cost()}" for every in PERIODS)
        yield (f"{name} by period", "; ".join(found), f"paper: {THEIR_PERIODS.get(name, 'no figure')}")


def nodes(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    """Experiment 4."""
    for name in names:
        ranks, counts = (4, (1, 2, 3, 4)) if name == "Fitness" else (8, (1, 2, 4, 8))
        program = bench.program(name, ranks)
        found = (f"{count}: {program.judge(throttle_nodes=count).with_cost()}" for count in counts)
        yield (f"{name} by nodes throttled, of {ranks}", "; ".join(found), f"paper: {THEIR_NODES[name]}")


def automatic(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    for name in names:
        found = bench.program(name, 8).judge(throttle_nodes="auto")
        yield (
            f"{name} on 8 ranks, nodes chosen by role",
            f"{found.with_cost()}, {found.runs} runs",
            "8%, 3 runs",
        )


PARTS: Mapping[str, tuple[Any, Sequence[str]]] = {
    "full": (lambda bench, names: compared(bench, names, "full throttling"), tuple(PAPERS)),
    "without-mpi": (lambda bench, names: compared(bench, names, "without MPI"), MEANS),
    "auto": (automatic, ("PseudoSync",)),
    "periods": (periods, tuple(PAPERS)),
    "nodes": (nodes, tuple(THEIR_NODES)),
}


def run(wanted: Sequence[str] = ()) -> Iterator[Row]:
    programs = set(wanted) - set(PARTS)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as mounts:
        work = Path(scratch)
        server, places = slowfs.build(work), []
        for number, settings in enumerate(STEADY):
            places.append(mounts.enter_context(slowfs.mounted(server, work / f"fs{number}", settings)).path)
            with (places[-1] / "input.0").open("wb") as file:
                file.truncate(8 * STEPS * BLOCK_BYTES)
        for part in [part for part in PARTS if part in wanted] or PARTS:
            experiment, names = PARTS[part]
            yield from experiment(
                Bench(work, places), [name for name in names if name in (programs or names)]
            )


if __name__ == "__main__":
    for cells in run(sys.argv[1:]):
        print(f"| {' | '.join(cells)} |", flush=True)

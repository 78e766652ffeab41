"""The //TRACE paper's four experiments with throttling, and the same for programs without MPI.

As there, a program is traced on each of three storage systems and replayed on the other two, and the worse of
those counts. The experiments on sampling trace only on the first, where the ranks wait most, to save time.
It needs Open MPI and /dev/fuse. To run only some parts, or only some programs, name them:

    python -m benchmarks.throttle_accuracy full Fitness Quake
"""

import math
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import longpole

from benchmarks.replay_accuracy import MPIRUN, PAPERS, PROGRAMS, STEADY
from benchmarks.timing import Row, command_seconds, undisturbed
from testbed import slowfs
from testbed.system import compile_c

ROUNDS, RANKS = 3, 4
# The ranks share the steps, which are enough for a run of about a second on the quickest storage.
STEPS, BLOCK_BYTES, COMPUTE_US = 128, 65536, 5000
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
THEIR_PERIODS = {
    "Pseudo": "10% or less",
    "PseudoSync": "17% at 1; 26% at 1,000, about 1× a run",
    "PseudoSyncDat": "10% at 1",
    "Fitness": "5% or less",
    "Quake": "2.9% at 5; 7% at 10, 5× a run; 18% at 100, 1.7× a run; 21% at 1,000",
}
THEIR_NODES = {"Fitness": "37%, 29%, 17%, 5%", "PseudoSyncDat": "8% with 4 of 8", "Quake": "13% with 2 of 8"}


@dataclass(frozen=True)
class Trial:
    """One trace, and its replays on the other storage systems. Costs are in runs of the program."""

    errors: Mapping[Path, float]
    cost: float
    run_costs: Sequence[float]


@dataclass(frozen=True)
class Finding:
    trials: Sequence[Trial]

    @property
    def errors(self) -> list[float]:
        """By storage system: that of the worse trace."""
        places = sorted({place for trial in self.trials for place in trial.errors})
        return [max(abs(trial.errors.get(place, 0)) for trial in self.trials) for place in places]

    def with_cost(self) -> str:
        whole = statistics.mean(trial.cost for trial in self.trials)
        each = statistics.mean(cost for trial in self.trials for cost in trial.run_costs)
        return f"{_summary(self.errors)} at {whole:.1f}× ({each:.1f}× a run)"


def _summary(errors: Sequence[float]) -> str:
    return f"{statistics.mean(errors):.1%} and {max(errors):.1%}"


class Bench:
    def __init__(self, work: Path, places: Sequence[Path]) -> None:
        self._work, self._places = work, places
        self.program = cache(self._program)

    def _program(self, name: str, ranks: int) -> "Program":
        print(name if name in MEANS else f"{name} on {ranks} ranks", file=sys.stderr)
        sizes = [STEPS // ranks, BLOCK_BYTES, COMPUTE_US]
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
        self._work, self._trial = work, cache(self._try)
        # Round by round, so that a bad moment of the machine spoils only one run of each.
        runs = [partial(command_seconds, command, 1) for command in self._commands.values()]
        rounds = [[undisturbed(run) for run in runs] for _ in range(ROUNDS)]
        self._truths = dict(zip(places, map(statistics.median, zip(*rounds, strict=True)), strict=True))

    def judge(self, mode: str = "causal", **options: Any) -> Finding:
        return Finding([self._trial(place, mode, **options) for place in self._commands])

    def judge_sampling(self, **options: Any) -> Finding:
        return Finding([self._trial(next(iter(self._commands)), "causal", **options)])

    def _try(self, source: Path, mode: str, **options: Any) -> Trial:
        folder, truth = self._work / "trace", self._truths[source]
        trace = partial(longpole.trace, self._commands[source], folder, only=[source], force=True, **options)
        first = undisturbed(partial(_first_run, trace, folder)) if options else 0
        began = time.monotonic()
        throttling = trace().throttling
        cost = (first + time.monotonic() - began) / truth
        errors = {
            place: _replayed(folder, place, mode) / seconds - 1
            for place, seconds in self._truths.items()
            if place != source
        }
        print(
            f"  {truth:.2f} s, {mode} {options}:",
            *(f"{error:+.1%}" for error in errors.values()),
            file=sys.stderr,
        )
        return Trial(errors, cost, [run.seconds / truth for run in throttling.runs] if throttling else [])


def _first_run(trace: Callable[..., object], folder: Path) -> float:
    """Begins a series and interrupts it. Only this run's times count, so only it needs a calm machine."""

    def interrupt(_: str) -> None:
        raise InterruptedError

    shutil.rmtree(f"{folder}.runs", ignore_errors=True)
    began = time.monotonic()
    with suppress(InterruptedError):
        trace(progress=interrupt)
    return time.monotonic() - began


def _replayed(trace: Path, place: Path, mode: str) -> float:
    """The median of three. Two that agree need no third, and one shows the baseline's large miss."""

    def once() -> float:
        return longpole.replay(trace, place, mode=mode, launcher="local", compute="sleep").seconds or 0.0

    if mode != "causal":
        return once()
    times = [undisturbed(once), undisturbed(once)]
    return statistics.median(times if math.isclose(*times, rel_tol=0.01) else [*times, undisturbed(once)])


def compared(bench: Bench, names: Sequence[str], title: str) -> Iterator[Row]:
    """Experiments 1 and 2."""
    pooled = []
    for name in names:
        program = bench.program(name, RANKS)
        baseline, full = program.judge("think-limited"), program.judge(throttle_every=1)
        pooled += full.errors
        goal = "paper's worst: {1} (think-limited {0})".format(*THEIRS[name]) if name in THEIRS else "none"
        yield (
            f"{name}: mean and worst error, and cost",
            f"{full.with_cost()} (think-limited {_summary(baseline.errors)})",
            goal,
        )
    if pooled:
        yield (f"{title}: mean and worst error", _summary(pooled), "4% and 8%")


def periods(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    """Experiment 3."""
    for name in names:
        program = bench.program(name, RANKS)
        found = (f"{every}: {program.judge_sampling(throttle_every=every).with_cost()}" for every in PERIODS)
        yield (f"{name} by period", "; ".join(found), f"paper: {THEIR_PERIODS[name]}")


def nodes(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    """Experiment 4."""
    for name in names:
        ranks, counts = (4, (1, 2, 3, 4)) if name == "Fitness" else (8, (1, 2, 4, 8))
        program = bench.program(name, ranks)
        found = (f"{count}: {program.judge_sampling(throttle_nodes=count).with_cost()}" for count in counts)
        yield (f"{name} by nodes throttled, of {ranks}", "; ".join(found), f"paper: {THEIR_NODES[name]}")


def automatic(bench: Bench, names: Sequence[str]) -> Iterator[Row]:
    for name in names:
        found = bench.program(name, 8).judge(throttle_nodes="auto")
        yield (
            f"{name} on 8 ranks, nodes chosen by role",
            f"{found.with_cost()}, {max(len(trial.run_costs) for trial in found.trials)} runs",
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
                file.truncate(STEPS * BLOCK_BYTES)
        bench = Bench(work, places)
        for part in [part for part in PARTS if part in wanted] or PARTS:
            experiment, names = PARTS[part]
            yield from experiment(bench, [name for name in names if name in (programs or names)])


if __name__ == "__main__":
    for cells in run(sys.argv[1:]):
        print(f"| {' | '.join(cells)} |", flush=True)

"""Everyday programs, traced on the machine's disk and judged on slow storage, and the other way round.

The truth is the program itself. It needs root. To run only some programs or storage, name them:

    python -m benchmarks.everyday make tar slowfs

With KEEP set to a folder, the traces, the samples and the real times stay there.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.everyday_programs import EVERYDAY, Program
from benchmarks.loop_disk import throttled_disk
from benchmarks.timing import LONGPOLE, Row, undisturbed
from testbed import slowfs
from testbed.hosts import HEAD, Hosts, start_hosts
from testbed.moosefs import start_moosefs
from testbed.mpi import configure_open_mpi
from testbed.sandbox import temporary_sandbox
from testbed.slowfs import Settings
from testbed.system import Failure

RUNS, PROBE = 3, "5s"
SHORT = 0.1
"""In a shorter run, a few milliseconds are a large error."""
SLOWFS = Settings(servers=4, latency_us=1500, megabytes_per_s=40, jitter_us=300, sync_us=5000, cached=True)
MOOSEFS_DISK = Settings(servers=4, latency_us=1500, megabytes_per_s=40)
SLOW = ("slowfs", "MooseFS", "throttled")


@dataclass(frozen=True)
class Storage:
    name: str
    path: Path
    set_speed: Callable[[Settings], None] = lambda settings: None
    speed: Settings = SLOWFS
    memory_seconds: float = 0
    """For so long, its client or its throttle remembers the set-up."""


@dataclass(frozen=True)
class Trial:
    """A trace from one storage system, judged on another. An answer that was refused is None."""

    program: str
    traced_on: str
    judged_on: str
    real: Sequence[float]
    replay: float | None
    forecast: dict[str, float] | None

    def error(self, seconds: float) -> float:
        return seconds / statistics.median(self.real) - 1

    def errors(self) -> dict[str, float | None]:
        return {
            "replay": self.replay and self.error(self.replay),
            "forecast": self.forecast and self.error(self.forecast["0.5"]),
            "itself": max(map(self.error, self.real), key=abs),
        }

    def inside(self) -> list[bool]:
        return [
            bool(self.forecast and self.forecast["0.05"] <= run <= self.forecast["0.95"]) for run in self.real
        ]

    def __str__(self) -> str:
        errors = (
            f"{what} {'refused' if error is None else f'{error:+.0%}'}"
            for what, error in self.errors().items()
        )
        return (
            f"{self.program}, {self.traced_on} to {self.judged_on}, {statistics.median(self.real):.3f} s: "
            f"{', '.join(errors)}, {sum(self.inside())} in range"
        )


@dataclass(frozen=True)
class Bench:
    hosts: Hosts
    name: str
    program: Program
    work: Path

    def trials(self, fast: Storage, slow: Sequence[Storage]) -> Iterator[Trial]:
        (self.work / "in").mkdir(parents=True)
        self.program.make_inputs(self.work / "in")
        real = {storage.name: self._run_and_trace(storage) for storage in (fast, *slow)}
        (self.work / "seconds.json").write_text(json.dumps(real))
        for storage in slow:
            for source, target in ((fast, storage), (storage, fast)):
                answers = self._replay(source, target), self._forecast(source, target)
                yield Trial(self.name, source.name, target.name, real[target.name], *answers)

    def _run_and_trace(self, storage: Storage) -> list[float]:
        job, command = storage.path / "job", self.program.command

        def run(*before: object) -> str:
            self._start_cold(storage, job)
            return self.hosts.run(*map(str, before), "sh", "-c", command, cwd=job)

        def seconds() -> float:
            stopwatch = 'began=$EPOCHREALTIME; "$@" >/dev/null && echo $began $EPOCHREALTIME'
            began, ended = map(float, run("bash", "-c", stopwatch, "-").split())
            return ended - began

        storage.set_speed(Settings())
        self.hosts.run("mkdir", job)
        try:
            self.hosts.run("cp", "-a", self.work / "in", job)
            real = [undisturbed(seconds) for _ in range(RUNS)]
            undisturbed(lambda: run(LONGPOLE, "trace", "--force", "--out", self._trace(storage), "--"))
        finally:
            storage.set_speed(Settings())
            self.hosts.run("rm", "-rf", job)
            storage.set_speed(storage.speed)
        return real

    def _start_cold(self, storage: Storage, job: Path) -> None:
        storage.set_speed(Settings())
        self.hosts.run("sh", "-c", "rm -rf out && mkdir out && sync --file-system .", cwd=job)
        for path in filter(Path.is_file, self.hosts.seen_from(HEAD, job).rglob("*")):
            with path.open() as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if storage.name in SLOW:  # The kernel then forgets the names that it has looked up.
            self.hosts.run("mount", "--internal-only", "-o", "remount", storage.path)
        storage.set_speed(storage.speed)
        time.sleep(storage.memory_seconds)

    def _trace(self, storage: Storage) -> Path:
        return self.work / f"{storage.name}.trace"

    def _ask(self, *arguments: object) -> dict | None:
        try:
            return dict(json.loads(self.hosts.run(LONGPOLE, *map(str, arguments), "--json")))
        except Failure as refusal:
            print(refusal, file=sys.stderr)
            return None

    def _replay(self, source: Storage, target: Storage) -> float | None:
        answer = undisturbed(lambda: self._ask("replay", self._trace(source), "--dir", target.path))
        return answer and answer["seconds"]

    def _forecast(self, source: Storage, target: Storage) -> dict[str, float] | None:
        trace, samples = self._trace(source), self.work / f"{source.name}-on-{target.name}.csv"
        probe = "probe", target.path, "--for", trace, "--duration", PROBE, "--force", "--out", samples
        answer = undisturbed(lambda: self._ask(*probe)) and self._ask("forecast", trace, "--storage", samples)
        return answer and {level: estimate["value"] for level, estimate in answer["quantiles"].items()}


@contextmanager
def slow_storage(hosts: Hosts, names: Sequence[str]) -> Iterator[list[Storage]]:
    shared, found = hosts.folder("shared"), []
    program = slowfs.build(shared)
    with ExitStack() as mounts:
        if "slowfs" in names:
            fs = mounts.enter_context(slowfs.mounted(program, shared / "mount", SLOWFS))
            found.append(Storage("slowfs", fs.path, fs.reset))
        if "MooseFS" in names:
            moosefs = start_moosefs(hosts, program)

            def set_speed(settings: Settings) -> None:
                for disk in moosefs.disks.values():
                    disk.reset(settings)

            found.append(Storage("MooseFS", moosefs.path, set_speed, MOOSEFS_DISK, memory_seconds=1))
        if "throttled" in names:
            disk = mounts.enter_context(throttled_disk(shared / "throttled", 20_000_000))
            found.append(Storage("throttled", disk, memory_seconds=0.4))
        yield found


def summary(title: str, trials: Sequence[Trial]) -> Iterator[Row]:
    for what, goal in (("replay", "5% and 10%"), ("forecast", "8% and 15%"), ("itself", "none")):
        errors = [error for trial in trials if (error := trial.errors()[what]) is not None]
        sizes = [abs(error) for error in errors] or [0]
        figure = f"{statistics.median(sizes):.1%}, {statistics.mean(sizes):.1%} and {max(sizes):.0%}"
        yield (
            f"{title}, {what}: median, mean and worst error",
            f"{figure} ({len(errors)} of {len(trials)})",
            goal,
        )
    inside = [is_inside for trial in trials for is_inside in trial.inside()]
    yield f"{title}: the 90% range holds", f"{sum(inside)} of {len(inside)} runs", "80 to 98%"


def run(names: Sequence[str] = (), keep: Path | None = None) -> Iterator[Row]:
    trials = []
    with temporary_sandbox("everyday") as sandbox, tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        hosts, fast = start_hosts(sandbox), Storage("disk", Path(scratch))
        configure_open_mpi(hosts)
        with slow_storage(hosts, [name for name in SLOW if name in names] or SLOW) as slow:
            for name in [name for name in EVERYDAY if name in names] or EVERYDAY:
                work = (keep or Path(scratch)) / name
                shutil.rmtree(work, ignore_errors=True)
                for trial in Bench(hosts, name, EVERYDAY[name], work).trials(fast, slow):
                    print(trial, file=sys.stderr, flush=True)
                    trials.append(trial)
    for storage in slow:
        yield from summary(f"to {storage.name}", [one for one in trials if one.judged_on == storage.name])
    yield from summary("to the disk", [one for one in trials if one.judged_on == fast.name])
    yield from summary("all", trials)
    yield from summary(f"runs over {SHORT} s", [one for one in trials if min(one.real) > SHORT])


if __name__ == "__main__":
    kept = os.environ.get("KEEP")
    for cells in run(sys.argv[1:], Path(kept).resolve() if kept else None):
        print(f"| {' | '.join(cells)} |", flush=True)

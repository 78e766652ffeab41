"""Whether ``check`` is right about the slowest of N. The truth is from ``programs/burst.c``. Needs root."""

import shlex
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from operator import itemgetter
from pathlib import Path

import longpole

from benchmarks.loop_disk import loop_disk, throttled_disk
from benchmarks.timing import LONGPOLE, Row
from testbed import slowfs
from testbed.hosts import HEAD, NODES, Hosts, start_hosts
from testbed.moosefs import start_moosefs
from testbed.mpi import configure_open_mpi
from testbed.sandbox import temporary_sandbox
from testbed.system import compile_c

N, MIB = 512, 2**20
FAR = 8
TRUTH_SECONDS, TRUTH_ROUNDS = 7, (3, 40)
SLOWFS = {
    "2 servers, steady": slowfs.Settings(2, 2000, 1000, 500),
    "4 servers, Pareto 1.6": slowfs.Settings(4, 3000, 1000, 4000, 1.6),
    "16 servers of 100 ms": slowfs.Settings(16, 100_000),
    "10 servers, Pareto 1.8": slowfs.Settings(10, 3000, 100, 6000, 1.8),
    "30 servers, exponential": slowfs.Settings(30, 15_000, 100, 4000),
    "64 servers, Pareto 2.5": slowfs.Settings(64, 40_000, 100, 15_000, 2.5),
    "256 servers, exponential": slowfs.Settings(256, 150_000, 100, 20_000),
    "256 servers, Pareto 2": slowfs.Settings(256, 100_000, 100, 20_000, 2.0),
}


@dataclass(frozen=True)
class Bed:
    hosts: Hosts
    launcher: Callable[[Sequence[str], int], list[str]]
    slowfs: Path
    burst: Path
    results: Path


@dataclass(frozen=True)
class Case:
    storage: str
    op: str
    requests: int
    highest: int
    is_limit_seen: bool
    answer: longpole.Estimate
    truth: float
    for_other_hosts: bool = False
    whose: str = ""

    @property
    def subject(self) -> tuple[str, str]:
        return self.storage, self.op

    @property
    def error(self) -> float:
        return self.answer.value / self.truth - 1

    @property
    def is_covered(self) -> bool:
        return self.answer.low <= self.truth <= self.answer.high

    @property
    def span(self) -> float:
        return self.answer.high / self.answer.low

    def __str__(self) -> str:
        return (
            f"{self.storage}, {self.requests} {self.op}s from {self.highest} ({self.whose or 'no limit'}): "
            f"{self.error:+.1%} of {self.truth:.3f} s, span {self.span:.2f}"
            + ", missed"
            * (not self.is_covered)
        )


def truth(bed: Bed, place: Path, op: str, requests: int, nodes: Sequence[str], guess: float) -> float:
    """The median round. The ``guess`` only decides how many rounds there is time for."""
    rounds = min(max(round(TRUTH_SECONDS / guess), TRUTH_ROUNDS[0]), TRUTH_ROUNDS[1])
    with tempfile.NamedTemporaryFile(dir=bed.hosts.folder("boards")) as board, ExitStack() as running:
        command = [bed.burst, place, board.name, op, MIB, rounds, requests // len(nodes)]
        processes = [
            running.enter_context(bed.hosts.popen(*command, number, len(nodes), host=node))
            for number, node in enumerate(nodes)
        ]
        outputs = [process.communicate(timeout=600) for process in processes]
    assert not any(process.returncode for process in processes), outputs
    return statistics.median(map(float, outputs[0][0].split()))


def check(bed: Bed, name: str, place: Path, nodes: Sequence[str], *options: object) -> Path:
    out = bed.results / f"{name} {' '.join(map(str, options))}.csv"
    launcher = ["--launcher", shlex.join(bed.launcher(nodes, 1))] if len(nodes) > 1 else []
    bed.hosts.run(LONGPOLE, "check", place, "--out", out, *launcher, *options, timeout=300)
    return out


def answers(samples: Path, requests: int, nodes: int | None = None) -> dict:
    """``predict`` gives ``check``'s answer, and can give it for any N."""
    return {group.key["op"]: group for group in longpole.predict(samples, requests, nodes=nodes).groups}


def judged(bed: Bed, name: str, place: Path, nodes: Sequence[str] = (HEAD,)) -> Iterator[Case]:
    """The default answer. If that was measured, also that of a check which must stop at an eighth of N."""

    def case(samples: Path, op: str, requests: int) -> Case:
        group = answers(samples, requests)[op]
        median = group.quantiles["0.5"]
        real = truth(bed, place, op, requests, nodes, median.value)
        whose = ", ".join(limit.whose for limit in group.saturation)
        return Case(name, op, requests, group.levels[-1], bool(whose), median, real, whose=whose)

    default = check(bed, name, place, nodes)
    highest = {op: group.levels[-1] for op, group in answers(default, N).items()}
    yield from (case(default, op, N) for op in highest)
    if any(level * FAR > N for level in highest.values()):
        short = check(bed, name, place, nodes, "--concurrency", N // FAR)
        yield from (case(short, op, N) for op in highest)


@contextmanager
def on_slowfs(bed: Bed, settings: slowfs.Settings) -> Iterator[Path]:
    with slowfs.mounted(bed.slowfs, bed.hosts.folder("shared") / "slowfs", settings) as fs:
        yield fs.path


@contextmanager
def folder_in(parent: Path | str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def from_one_host(bed: Bed) -> Iterator[Case]:
    shared = bed.hosts.folder("shared")
    places: dict[str, Callable[[], AbstractContextManager[Path]]] = {
        "the machine's disk": partial(folder_in, "/var/tmp"),
        "xfs on a loop device": partial(loop_disk, shared / "xfs", "xfs", "/var/tmp"),
        "tmpfs": partial(folder_in, shared),
        "ext4 throttled to 150 MB/s": partial(throttled_disk, shared / "throttled", 150_000_000),
        **{f"slowfs, {name}": partial(on_slowfs, bed, settings) for name, settings in SLOWFS.items()},
    }
    for name, place in places.items():
        with place() as path:
            yield from judged(bed, name.replace("/", " per "), path)


def on_moosefs(bed: Bed) -> Iterator[Case]:
    moosefs = start_moosefs(bed.hosts, bed.slowfs)
    yield from judged(bed, "MooseFS from four hosts", moosefs.path, NODES)


def mounted_on_each_host(bed: Bed, name: str, backing: Path, settings: slowfs.Settings) -> Path:
    """Every host has a slowfs of its own in front of the same files, and so a limit of its own."""
    mount = bed.hosts.folder(f"clients/{name}")
    for node in (HEAD, *NODES):
        control = bed.hosts.folder(f"clients/{name}-{node}") / "control"
        slowfs.SlowFs(mount, control).reset(settings)
        bed.hosts.start_daemon(f"client-{name}-{node}", bed.slowfs, backing, mount, control, host=node)
        bed.hosts.wait_for_mount(mount, node)
    return mount


def four_hosts_from_two(bed: Bed) -> Iterator[Case]:
    def predicted(name: str, place: Path) -> Iterator[Case]:
        for op, group in answers(check(bed, name, place, NODES[:2]), N, len(NODES)).items():
            median, whose = group.quantiles["0.5"], ", ".join(limit.whose for limit in group.saturation)
            real = truth(bed, place, op, N, NODES, median.value)
            yield Case(name, op, N, group.levels[-1], bool(whose), median, real, True, whose)

    each = slowfs.Settings(4, 15_000, jitter_us=5000)
    yield from predicted("client", mounted_on_each_host(bed, "own", bed.hosts.folder("clients/data"), each))
    with on_slowfs(bed, slowfs.Settings(8, 15_000, jitter_us=5000)) as place:
        yield from predicted("shared", place)


def summary(cases: Sequence[Case]) -> Iterator[Row]:
    def errors(chosen: Sequence[Case], goal: float) -> tuple[str, str]:
        sizes, worst = [abs(case.error) for case in chosen], max(chosen, key=lambda case: abs(case.error))
        within = f"{sum(size <= goal for size in sizes)} of {len(sizes)} within {goal:.0%}"
        return (
            f"{within}; median {statistics.median(sizes):.1%}, worst {worst.error:+.1%} ({worst.storage})",
            "all",
        )

    same_hosts = [case for case in cases if not case.for_other_hosts]
    predicted = [case for case in same_hosts if case.is_limit_seen and case.highest < case.requests]
    yield (
        "error where N was measured",
        *errors([case for case in same_hosts if case.highest == case.requests], 0.1),
    )
    yield "error beyond the highest level, once a limit was seen", *errors(predicted, 0.2)
    yield (
        "of those, at 8 times that level or more",
        *errors([one for one in predicted if one.highest * FAR <= N], 0.2),
    )
    twice = [(one, other) for one, other in combinations(same_hosts, 2) if one.subject == other.subject]
    drift, case = max(((abs(other.truth / one.truth - 1), one) for one, other in twice), key=itemgetter(0))
    yield "the truth itself, measured twice, differs by up to", f"{drift:.1%} ({case.storage})", ""
    covered = sum(case.is_covered for case in cases)
    yield "intervals that hold the truth", f"{covered} of {len(cases)}", "at least 85%"
    spans = [case.span for case in same_hosts if case.is_limit_seen]
    narrow = f"{sum(span <= 1.6 for span in spans)} of {len(spans)} at most 1.6"
    yield (
        "their span once a limit was seen",
        f"{narrow}; median {statistics.median(spans):.2f}, widest {max(spans):.2f}",
        "all",
    )
    for case in cases:
        if case.for_other_hosts:
            found = f"taken for {case.whose or 'none'}; {case.error:+.1%}"
            yield (
                f"{case.op}s from four hosts, predicted from two, under a {case.storage} limit",
                found,
                "within 20%",
            )


def measured_cases(results: Path) -> Iterator[Case]:
    with temporary_sandbox("benchmark") as sandbox:
        hosts = start_hosts(sandbox)
        burst = compile_c(
            hosts.folder("bin") / "burst", Path(__file__).parent / "programs/burst.c", "-pthread"
        )
        bed = Bed(
            hosts, configure_open_mpi(hosts).launcher, slowfs.build(hosts.folder("bin")), burst, results
        )
        for study in (from_one_host, four_hosts_from_two, on_moosefs):
            for case in study(bed):
                print(case, file=sys.stderr, flush=True)
                yield case


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as results:
        yield from summary(list(measured_cases(Path(results))))

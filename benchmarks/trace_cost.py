"""What tracing costs in time, memory and bytes, beside other tracers and the least that one can do.

Darshan takes part if DARSHAN_LIBRARY names a libdarshan.so that was built without MPI.
"""

import importlib.util
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import longpole
from longpole._features.trace.record import record

from benchmarks.everyday_programs import EVERYDAY
from benchmarks.timing import LONGPOLE, Row
from testbed.system import compile_c

PROGRAMS = Path(__file__).with_name("programs")
CALLS = 500_000
REPEATS = 7
MANY_CALLS = 5_000_000
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]

Figures = tuple[float, float]
"""Nanoseconds for each call, and the program's peak resident KiB."""


class Bench:
    """The file and every tracer's records are on tmpfs, where the floor is lowest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.trace = folder / "trace"
        self._writes = [str(compile_c(folder / "writes", PROGRAMS / "writes.c")), str(folder / "file")]

    def preloaded(self, calls: int = CALLS, **variables: object) -> Figures:
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        return _figures(subprocess.check_output([*self._writes, str(calls), "sequential"], env=environment))

    def traced(self, calls: int = CALLS, pattern: str = "sequential") -> Figures:
        with tempfile.TemporaryFile() as output:
            record(
                [*self._writes, str(calls), pattern], self.trace, spool=self.folder, force=True, stdout=output
            )
            output.seek(0)
            return _figures(output.read())

    def bytes_per_event(self) -> str:
        size, events = (
            sum(path.stat().st_size for path in self.trace.iterdir()),
            longpole.show(self.trace).events,
        )
        return f"{size / events:.1f} ({events:,} events)"


def _figures(output: bytes) -> Figures:
    each, peak = map(float, output.split())
    return each, peak


def _added_nanoseconds(runs: Sequence[Callable[[], Figures]]) -> list[float]:
    """The best of interleaved runs, beyond the first's."""
    rounds = [[run()[0] for run in runs] for _ in range(REPEATS)]
    plain, *others = map(min, zip(*rounds, strict=True))
    return [other - plain for other in others]


def _peers(bench: Bench) -> Iterator[tuple[str, str, Callable[[], Figures]]]:
    """Those that are installed, each with its goal."""
    floor = compile_c(bench.folder / "floor.so", PROGRAMS / "floor.c", "-shared", "-fPIC")
    log = bench.folder / "log"
    yield "the floor", "at most 1.2×", partial(bench.preloaded, LD_PRELOAD=floor, FLOOR_LOG=log)
    if darshan := os.environ.get("DARSHAN_LIBRARY"):
        # With its default memory, DXT would stop recording early in the run.
        (config := bench.folder / "darshan.conf").write_text("MODMEM 64\nMAX_RECORDS 65536 DXT_POSIX\n")
        settings = {
            "ENABLE_NONMPI": 1,
            "LOGPATH": bench.folder,
            "CONFIG_PATH": config,
            "EXCLUDE_DIRS": "none",
        }
        variables = {f"DARSHAN_{name}": value for name, value in settings.items()} | {
            "DXT_ENABLE_IO_TRACE": 1
        }
        yield (
            "Darshan's DXT",
            "at most 0.5×",
            partial(bench.preloaded, CALLS, LD_PRELOAD=darshan, **variables),
        )
    if (dftracer := importlib.util.find_spec("dftracer")) and dftracer.submodule_search_locations:
        settings = {
            "ENABLE": 1,
            "INIT": "PRELOAD",
            "DATA_DIR": "all",
            "INC_METADATA": 1,
            "LOG_FILE": bench.folder / "df",
        }
        variables = {f"DFTRACER_{name}": value for name, value in settings.items()}
        library = next(Path(dftracer.submodule_search_locations[0]).glob("lib*/libdftracer_preload.so"))
        yield "DFTracer", "", partial(bench.preloaded, CALLS // 10, LD_PRELOAD=library, **variables)


def _time_rows(bench: Bench) -> Iterator[Row]:
    names, goals, runs = zip(*_peers(bench), strict=True)
    ours, *theirs = _added_nanoseconds([bench.preloaded, bench.traced, *runs])
    for name, goal, peer in zip(names, goals, theirs, strict=True):
        measured = f"{ours / peer:.2f}× ({ours:.0f} ns against {peer:,.0f} ns)"
        yield f"Time added to a call, against {name}", measured, goal


def _memory_rows(bench: Bench) -> Iterator[Row]:
    plain, few = bench.preloaded()[1], bench.traced()[1]
    began = time.perf_counter()
    many = bench.traced(MANY_CALLS)[1]
    packing = time.perf_counter() - began
    packing -= longpole.show(bench.trace).seconds
    added = f"{(few - plain) / 1024:.1f} MiB and {(many - plain) / 1024:.1f} MiB"
    yield f"Memory added to the program, at {CALLS:,} and {MANY_CALLS:,} calls", added, "constant"
    yield "Packing, in events a second", f"{MANY_CALLS / packing / 1e6:.1f} million", ""


def _size_rows(bench: Bench) -> Iterator[Row]:
    for pattern, goal in (("sequential", "at most 6"), ("random", "")):
        bench.traced(pattern=pattern)
        yield f"Bytes per event, {pattern} writes", bench.bytes_per_event(), goal
    if shutil.which("lmp"):
        lammps = [*MPIRUN, "lmp", "-in", PROGRAMS / "melt.lammps", "-var", "place", bench.folder]
        lammps += ["-screen", "none", "-log", "none"]
        assert longpole.trace(list(map(str, lammps)), bench.trace, force=True).exit_code == 0
        yield "Bytes per event, LAMMPS on 2 ranks", bench.bytes_per_event(), ""


def _loader_rows(bench: Bench) -> Iterator[Row]:
    loader = EVERYDAY["DataLoader"]
    (bench.folder / "in").mkdir()
    loader.make_inputs(bench.folder / "in")
    script = f"began=$EPOCHREALTIME; {loader.command} >/dev/null && echo $began $EPOCHREALTIME >times"

    def seconds(*before: object) -> float:
        argv = [*map(str, before), "bash", "-c", script]
        subprocess.run(argv, cwd=bench.folder, check=True, capture_output=True)
        began, ended = map(float, (bench.folder / "times").read_text().split())
        return ended - began

    tracing = LONGPOLE, "trace", "--force", "--out", bench.trace, "--"
    plain, traced = map(min, zip(*((seconds(), seconds(*tracing)) for _ in range(REPEATS)), strict=True))
    yield "Time added to PyTorch's DataLoader job", f"{traced / plain - 1:.1%} of {plain:.2f} s", "under 2%"


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        bench = Bench(Path(folder))
        for rows in (_time_rows, _memory_rows, _size_rows, _loader_rows):
            yield from rows(bench)

"""Programs with a planted fault, diagnosed, and held against their really mended versions.

It needs /dev/fuse, Open MPI, and Debian's lammps, sqlite3, python3-h5py-mpi and python3-torch. To run only
some programs, name them:

    python -m benchmarks.diagnose_accuracy dd SQLite
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import longpole

from benchmarks.replay_accuracy import MPIRUN, PROGRAMS
from benchmarks.timing import LONGPOLE, Row
from testbed import slowfs
from testbed.slowfs import Settings

STORAGE = {
    "many servers": Settings(16, latency_us=3000, megabytes_per_s=50, lookup_us=2000, sync_us=40_000),
    "a queue": Settings(3, 1500, megabytes_per_s=40, jitter_us=500, lookup_us=1000, sync_us=25_000),
}
GOAL = "first, within 15%, gone"

_HABITS = f"/usr/bin/python3 {PROGRAMS / 'habits.py'}"
_PROBE = "--op write,read --cache bypass,keep --concurrency 1,2,4,8 --duration 15s --force --size"
_SIZES = ("4k", "1MiB")
_RANKS = f"{' '.join(MPIRUN)} -np 2"


@dataclass(frozen=True)
class Pair:
    code: str
    command: str
    """For a shell. ``$P`` is a directory on the storage, and ``$V`` the version."""
    bad: str = "bad"
    mended: str | None = "mended"
    """None for the number that the finding advises."""

    @property
    def is_prepared(self) -> bool:
        return _HABITS in self.command


_INSERTS = "(echo PRAGMA synchronous=$V\\; CREATE TABLE t\\(x\\)\\;; seq -f 'INSERT INTO t VALUES(%g);' 12)"
_OWN = (
    "small_reads",
    "random_requests",
    "repeated_reads",
    "missing_files",
    "small_files",
    "blocking_checkpoints",
)
PAIRS = {
    "dd": Pair("small_writes", "dd if=/dev/zero of=$P/out bs=$V count=2M iflag=count_bytes", "4k", "1M"),
    "SQLite": Pair("needless_syncs", f"{_INSERTS} > inserts; sqlite3 $P/db < inserts", "FULL", "OFF"),
    "LAMMPS": Pair(
        "one_rank_io",
        f"{_RANKS} lmp -in {PROGRAMS / 'dumps.lammps'} -var file $P/$V -log none -screen none",
        "dump.bin",
        "dump.%.bin",
    ),
    "h5py": Pair("independent_io", f"{_RANKS} --mca fcoll vulcan {_HABITS} columns $P $V"),
    "DataLoader": Pair("no_prefetch", f"{_HABITS} loader $P $V", "0", None),
    "DataLoader's worker": Pair("few_workers", f"{_HABITS} loader $P $V", "1", None),
    "DataLoader's prefetch": Pair("short_prefetch", f"{_HABITS} uneven_loader $P $V", "2", None),
    **{code.replace("_", " "): Pair(code, f"{_HABITS} {code} $P $V") for code in _OWN},
}


@dataclass(frozen=True)
class Bench:
    pair: Pair
    disk: slowfs.SlowFs
    work: Path

    def seconds(self, version: str, before: Sequence[str] = ()) -> float:
        """By the program's own clock if it prints one, which leaves out the noise of Python's start."""
        if not self.pair.is_prepared:
            self.clear()
        script = f"P={self.disk.path}; V={version}; {self.pair.command}"
        began = time.perf_counter()
        done = subprocess.run([*before, "sh", "-c", script], cwd=self.work, capture_output=True, check=True)
        own = re.findall(rb"\d+\.\d+", done.stdout) if self.pair.is_prepared and not before else []
        return max(map(float, own), default=time.perf_counter() - began)

    def trace(self, version: str) -> Path:
        self.seconds(
            version, [LONGPOLE, "trace", "--force", "--out", "job.trace", "--only", str(self.disk.path), "--"]
        )
        return self.work / "job.trace"

    def clear(self) -> None:
        settings = self.disk.settings
        self.disk.reset(Settings())
        for path in self.disk.path.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if self.pair.is_prepared:
            self.seconds("prepare")
        self.disk.reset(settings)

    def judge(self, samples: list[Path]) -> str:
        pair = self.pair
        self.clear()
        trace = self.trace(pair.bad)
        results = longpole.diagnose(trace), longpole.diagnose(trace, storage=samples)
        own, modelled = (
            next((one for one in each.findings if one.code == pair.code), None) for each in results
        )
        if not own:
            return "not found"
        mended = pair.mended or re.findall(r"(?:num_workers|prefetch_factor)=(\d+)", own.advice)[0]
        before, after = self.seconds(pair.bad), self.seconds(mended)
        saved, first = before - after, results[0].findings[0].code
        stays = pair.code in (one.code for one in longpole.diagnose(self.trace(mended)).findings)
        is_covered = (own.saving.low or 0) <= saved <= (own.saving.high or 0)
        errors = [f"{one.saving.value / saved - 1:+.0%}" if one else "none" for one in (own, modelled)]
        return (
            f"{'first' if first == pair.code else f'after {first}'}, {errors[0]} of {saved:.2f} s"
            f"{', outside the interval' * (not is_covered)} (with samples {errors[1]}), "
            f"{'stays' if stays else 'gone'}"
        )


def run(names: Sequence[str] = tuple(PAIRS)) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        program, samples = slowfs.build(work), [work / f"{size}.csv" for size in _SIZES]
        for storage, settings in STORAGE.items():
            with slowfs.mounted(program, work / "disk", replace(settings, seed=1)) as disk:
                # Apart, so that the small size is not left with as few rounds as the large one.
                for size, out in zip(_SIZES, samples, strict=True):
                    probe = [LONGPOLE, "probe", disk.path, *_PROBE.split(), size, "--out", out]
                    subprocess.run(probe, check=True, capture_output=True)
                for name in names:
                    yield f"{name} on {storage}", Bench(PAIRS[name], disk, work).judge(samples), GOAL


if __name__ == "__main__":
    for cells in run(sys.argv[1:] or tuple(PAIRS)):
        print(f"| {' | '.join(cells)} |", flush=True)

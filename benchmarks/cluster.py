"""The probe under MPI on the test bed, against storage whose right answers are known. It needs root."""

import shlex
import sys
from pathlib import Path

import longpole
import pandas

from benchmarks.timing import LONGPOLE, Row
from testbed import slowfs
from testbed.hosts import NODES, Hosts, start_hosts
from testbed.mpi import configure_open_mpi
from testbed.sandbox import temporary_sandbox

MEAN_SERVICE = 5e-3
EXPONENTIAL = slowfs.Settings(servers=16, latency_us=1000, jitter_us=MEAN_SERVICE * 1e6, seed=1)

# Prints the peak resident KiB of Python, and of the largest process on the test bed that runs the worker.
MEASURE_MEMORY = """
import sys, longpole, pathlib
def peak(process):
    return int((process / "status").read_text().split("VmHWM:")[1].split()[0])
largest = 0
def look(_):
    global largest
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "longpole-worker\\n":
                largest = max(largest, peak(process))
        except (OSError, IndexError):
            pass
folder, launcher, rounds = sys.argv[1:]
longpole.probe(
    folder, out=f"{folder}/memory.csv.gz", launcher=launcher, size="4k", rounds=rounds, cache="keep",
    back_to_back=True, force=True, progress=look,
)
print(peak(pathlib.Path("/proc/self")) + largest)
"""


def probe(hosts: Hosts, place: Path, launcher: list[str], concurrency: int, rounds: int) -> Path:
    out = hosts.folder("samples") / f"{concurrency}.csv"
    command = [LONGPOLE, "probe", place, "--out", out, "--size", "4k"]
    arguments = ["--launcher", shlex.join(launcher), "--concurrency", concurrency, "--rounds", rounds]
    hosts.run(*command, *arguments, timeout=900)
    return out


def extremes(samples: Path) -> list[Row]:
    [group] = longpole.fit(samples, per_round=True, model="gev").groups
    shape, scale = (group.models["gev"].params[name] for name in ("shape", "scale"))
    starts = pandas.read_csv(samples, comment="#").groupby("round")["start"]
    spread = (starts.max() - starts.min()).median()
    return [
        ("GEV shape of the slowest of 16 ranks on 4 hosts, 2,000 rounds", f"{shape:+.3f}", "within 0.1 of 0"),
        ("its scale, against the mean service time", f"{scale / MEAN_SERVICE - 1:+.1%}", "within 15%"),
        ("first to last start in those rounds, median", f"{spread * 1e3:.2f} ms", "none"),
    ]


def prediction(lone: Path, together: Path) -> list[Row]:
    [group] = longpole.predict(lone, 8).groups
    slowest = pandas.read_csv(together, comment="#").groupby("round")["seconds"].max()
    median, tail = (group.quantiles[str(p)].value / slowest.quantile(p) - 1 for p in (0.5, 0.99))
    return [
        ("slowest of 8 from 5,000 lone requests: error in the median", f"{median:+.1%}", "within 10%"),
        ("the same in the 99th percentile", f"{tail:+.1%}", "within 20%"),
    ]


def memory(hosts: Hosts, launcher: list[str]) -> Row:
    script = [sys.executable, "-c", MEASURE_MEMORY, hosts.folder("samples"), shlex.join(launcher)]
    few, many = (int(hosts.run(*script, rounds)) / 1024 for rounds in (25_000, 400_000))
    measured = f"{many / few:.2f}× ({many:.1f} MiB, {few:.1f} MiB)"
    return ("peak memory of Python and a rank with 16 times as many requests", measured, "no growth")


def run() -> list[Row]:
    with temporary_sandbox("benchmark") as sandbox:
        hosts = start_hosts(sandbox)
        mpi, program = configure_open_mpi(hosts), slowfs.build(hosts.folder("bin"))
        sixteen, eight = mpi.launcher(NODES, 4), mpi.launcher(NODES, 2)
        with slowfs.mounted(program, hosts.folder("shared") / "slowfs", EXPONENTIAL) as fs:
            rows = extremes(probe(hosts, fs.path, sixteen, 16, 2000))
            rows += prediction(probe(hosts, fs.path, eight, 1, 5000), probe(hosts, fs.path, eight, 8, 2000))
        return [*rows, memory(hosts, mpi.launcher(NODES[:2], 1))]

"""The probe's own cost: 4 KiB writes on tmpfs with every request logged, beside fio."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REQUESTS = 1_000_000
REPEATS = 5
ONE_LOG = ("--disable_clat=1", "--disable_slat=1")

# Prints the peak resident KiB of Python plus that of the worker, its only child.
MEASURE_MEMORY = """
import sys, longpole._features.probe.arguments, pathlib
peak = 0
def look(_):
    global peak
    for pid in pathlib.Path("/proc/thread-self/children").read_text().split():
        for line in pathlib.Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak = max(peak, int(line.split()[1]))
folder, rounds = sys.argv[1:]
longpole._features.probe.arguments.probe(
    folder, out=f"{folder}/memory.csv", size="4k", rounds=rounds, cache="keep", force=True, progress=look
)
status = pathlib.Path("/proc/self/status").read_text()
print(peak + int(status.split("VmHWM:")[1].split()[0]))
"""


def timed(argv: list[str]) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(argv, check=True, capture_output=True, text=True)
    return time.perf_counter() - began, done.stdout


def longpole_rates(folder: Path) -> tuple[float, float]:
    """Requests per second while probing, and over the whole command."""
    out = folder / "samples.csv"
    command = [sys.executable, "-m", "longpole", "probe", str(folder), "--out", str(out), "--json"]
    seconds, answer = timed([*command, "--size", "4k", "--rounds", str(REQUESTS), "--cache", "keep"])
    assert json.loads(answer)["n"] == REQUESTS
    last_start = float(out.read_bytes().rsplit(b"\n", 2)[1].split(b",")[12])
    out.unlink()
    return REQUESTS / last_start, REQUESTS / seconds


def fio_rates(folder: Path, *tuning: str) -> tuple[float, float]:
    """The same for fio, on a laid-out file that stays in the processor's cache.

    With a file of one block, as the probe has, fio would reopen it for every request.
    """
    job = {
        "name": "peer",
        "directory": folder,
        "ioengine": "psync",
        "rw": "write",
        "bs": "4k",
        "size": "1m",
        "io_size": REQUESTS * 4096,
        "overwrite": 1,
        "invalidate": 0,
        "write_lat_log": folder / "fio",
        "output-format": "json",
    }
    seconds, answer = timed(["fio", *(f"--{key}={value}" for key, value in job.items()), *tuning])
    assert (folder / "fio_lat.1.log").read_bytes().count(b"\n") == REQUESTS
    for log in folder.glob("fio_*.log"):
        log.unlink()
    return json.loads(answer)["jobs"][0]["write"]["iops"], REQUESTS / seconds


def peak_mebibytes(folder: Path, rounds: int) -> float:
    return int(timed([sys.executable, "-c", MEASURE_MEMORY, str(folder), str(rounds)])[1]) / 1024


def run() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        trials = [
            (*longpole_rates(folder), *fio_rates(folder), *fio_rates(folder, *ONE_LOG))
            for _ in range(REPEATS)
        ]
        few, many = peak_mebibytes(folder, REQUESTS // 4), peak_mebibytes(folder, REQUESTS * 4)
    ours, ours_whole, fio, fio_whole, tuned, tuned_whole = map(statistics.median, zip(*trials, strict=True))

    def ratio(rate: float, peer: float) -> str:
        return f"{rate / peer:.2f}× ({rate:,.0f}/s, fio {peer:,.0f}/s)"

    return [
        ("4 KiB logged writes on tmpfs, whole command", ratio(ours_whole, fio_whole), "at least 1.2×"),
        # fio writes its logs after the last request, and the probe between rounds.
        ("the same, first to last request", ratio(ours, fio), "at least 1.2×"),
        ("whole command, fio cut down to one log", ratio(ours_whole, tuned_whole), "none"),
        ("the same, first to last request", ratio(ours, tuned), "none"),
        (
            "peak memory with 16 times as many requests",
            f"{many / few:.2f}× ({many:.1f} MiB, {few:.1f} MiB)",
            "no growth",
        ),
    ]


if __name__ == "__main__":
    for row in run():
        print(*row, sep=" | ")

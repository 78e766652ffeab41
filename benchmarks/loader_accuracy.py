"""The share of its time that a PyTorch loop waits for data, held against the loop's own clock.

It needs /dev/fuse, and Debian's python3-torch.
"""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import longpole

from benchmarks.everyday_programs import EVERYDAY
from benchmarks.timing import LONGPOLE, Row
from testbed import slowfs
from testbed.slowfs import Settings

PROGRAM = EVERYDAY["DataLoader"]
LATENCIES_US = (200, 1500, 4000)


def own_share(folder: Path, *before: str | Path) -> float:
    argv = [*before, *PROGRAM.command.split()]
    printed = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"([\d.]+)% of the time", printed)[0]) / 100


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        work = Path(scratch)
        (work / "in").mkdir()
        PROGRAM.make_inputs(work / "in")
        program, fast, slow, samples = slowfs.build(work), work / "fast", work / "slow", work / "samples.csv"
        own_share(work, LONGPOLE, "trace", "--out", fast, "--")
        for latency in LATENCIES_US:
            settings = Settings(4, latency, megabytes_per_s=200, jitter_us=latency / 5, cached=True)
            with slowfs.mounted(program, work / "disk", settings) as disk:
                shutil.copytree(work / "in", disk.backing / "in")
                real = own_share(disk.path, LONGPOLE, "trace", "--force", "--out", slow, "--")
                probe = "probe", disk.path, "--for", fast, "--duration", "5s", "--force", "--out", samples
                subprocess.run([LONGPOLE, *probe], check=True, capture_output=True)
            shown = longpole.show(slow).waiting_for_data
            forecast = longpole.forecast(fast, storage=samples).systems[0].waiting_for_data
            assert forecast
            yield (
                f"waiting for data at {latency / 1000:g} ms a request: show, and a forecast from a disk",
                f"{shown:.1%} and {forecast.value:.1%} ({forecast.low:.1%} to {forecast.high:.1%})",
                f"{real:.1%}",
            )


if __name__ == "__main__":
    for cells in run():
        print(f"| {' | '.join(cells)} |", flush=True)

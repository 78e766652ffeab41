"""Clocks for the benchmarks. Each figure is the best of several runs, which noise can only make worse."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from longpole._base.units import format_number, format_value

Row = tuple[str, str, str]
"""What was measured, the figure, and its goal."""

T = TypeVar("T")

MOST_STOLEN, TRIES = 0.02, 3

LONGPOLE = str(Path(sys.executable).with_name("longpole"))

_PEAK_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def command_seconds(argv: Sequence[object], repeats: int = 3) -> float:
    return seconds(lambda: subprocess.run(list(map(str, argv)), check=True, capture_output=True), repeats)


def undisturbed(work: Callable[[], T]) -> T:
    """Repeats the work if a hypervisor took the processors away meanwhile, whatever its result was."""

    def stolen() -> float:
        ticks = Path("/proc/stat").read_text().split()[8]
        return int(ticks) / os.sysconf("SC_CLK_TCK") / (os.cpu_count() or 1)

    for _ in range(TRIES - 1):
        began, before = time.perf_counter(), stolen()
        result = work()
        if stolen() - before <= MOST_STOLEN * (time.perf_counter() - began):
            return result
    return work()


def peak_megabytes(argv: Sequence[object]) -> float:
    """From a small process of its own, because a child starts with its parent's peak."""
    return int(subprocess.check_output([sys.executable, "-c", _PEAK_OF_CHILD, *map(str, argv)])) * 1024 / 1e6


def ratio(peer: float, ours: float) -> str:
    return f"{format_number(peer / ours)}× ({format_value(ours, 's')} against {format_value(peer, 's')})"

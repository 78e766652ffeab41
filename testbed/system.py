"""What every part needs of the machine: finding, running and waiting for programs."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

Argument = str | Path | int

CHECKOUT = Path(__file__).resolve().parents[1]
REFERENCE = CHECKOUT.parent / "shared" / "reference"

# Debian keeps daemons and `ip` in directories that not every PATH has.
SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


class Unavailable(Exception):
    """This machine lacks a program or a privilege that the part needs."""


class Failure(Exception):
    """A part should have worked, and did not."""


def require(*programs: str) -> None:
    missing = [program for program in programs if not shutil.which(program, path=SEARCH_PATH)]
    if missing:
        raise Unavailable(f"{', '.join(missing)} not installed")


def output_of(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode != 0:
        raise Failure(f"{shlex.join(done.args)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def run(*arguments: Argument, timeout: float = 120) -> str:
    """Returns the command's output, or raises Failure with all that it said."""
    argv = [str(argument) for argument in arguments]
    return output_of(subprocess.run(argv, input="", capture_output=True, text=True, timeout=timeout))


def wait_until(condition: Callable[[], object], what: str, timeout: float = 90) -> None:
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {timeout:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(2 * pause, 0.2)


def mount_points() -> list[Path]:
    """Read from the kernel's table, because a stat of a hung or dead mount would hang or fail."""
    lines = Path("/proc/self/mounts").read_bytes().splitlines()
    escaped = (line.split(b" ")[1] for line in lines)
    return [Path(os.fsdecode(name.decode("unicode_escape").encode("latin-1"))) for name in escaped]


def compile_c(output: Path, *arguments: Argument, compiler: str | Path = "cc") -> Path:
    flags = (CHECKOUT / "compile_flags.txt").read_text().split()
    run(compiler, *flags, "-o", output, *arguments, "-lm")
    return output

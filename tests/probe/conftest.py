import os
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from probe.sample_files import header, out, rows  # noqa: F401


@pytest.fixture
def place(tmp_path):
    """An empty directory to probe."""
    (tmp_path / "place").mkdir()
    return tmp_path / "place"


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait


@pytest.fixture
def running(rows, wait_until):  # noqa: F811
    """Starts a long probe in a process group of its own, and returns once it has saved a sample."""
    started = []

    def start(directory, out, *arguments):  # noqa: F811
        argv = [sys.executable, "-m", "longpole", "probe", directory, "--out", out, "--size", "4k"]
        argv += ["--duration", "2m", *(arguments or ("--interval", "2ms"))]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(argv, text=True, start_new_session=True, **pipes))
        wait_until(lambda: out.exists() and out.stat().st_size and rows(out))
        return started[-1]

    yield start
    for process in started:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            process.communicate()


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 2 MiB."""
    path = tmp_path / "small"
    path.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "none", path], capture_output=True
    ).returncode:
        pytest.skip("mounting a tmpfs needs root")
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)

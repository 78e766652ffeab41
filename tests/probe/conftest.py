import csv
import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import pytest


@pytest.fixture
def place(tmp_path):
    """An empty directory to probe."""
    (tmp_path / "place").mkdir()
    return tmp_path / "place"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "samples.csv"


def lines_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()


@pytest.fixture
def rows():
    return lambda path: list(csv.DictReader(line for line in lines_of(path) if not line.startswith("#")))


@pytest.fixture
def header():
    def read(path):
        pairs = (line[2:].split(": ", 1) for line in lines_of(path)[1:] if line.startswith("#"))
        return {key: json.loads(value) for key, value in pairs}

    return read


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait


@pytest.fixture
def running(rows, wait_until):
    """Starts a long probe in a process group of its own, and returns once it has saved a sample."""
    started = []

    def start(directory, out, *arguments):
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

"""Ctrl-C ends a command wherever it is. Each test would otherwise run for hours, or for ever."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from probe.conftest import wait_until  # noqa: F401

# Sends the signal at the first import of a module, or the first call of a function, that has the given name.
AT = """
import os, runpy, signal, sys
name, how = sys.argv.pop(1), sys.argv.pop(1)

def interrupt():
    sys.setprofile(None)
    os.kill(os.getpid(), signal.SIGINT)
    for _ in range(1000): pass

class Destructor:
    __del__ = lambda self: interrupt()

def on_event(frame, event, _):
    if event == "call" and name in (frame.f_globals.get("__name__"), frame.f_code.co_name):
        sys.setprofile(None)
        Destructor() if how == "destructor" else interrupt()

sys.setprofile(on_event)
runpy.run_module("longpole", run_name="__main__")
"""
ENDLESS_FIT = ["fit", "lat.csv", "--replicates", "100000", "--report", "page.html"]


@pytest.fixture
def start(tmp_path):
    np.savetxt(tmp_path / "lat.csv", np.random.default_rng(1).gumbel(1, 0.1, 20_000))
    (tmp_path / "tmp").mkdir()
    started = []

    def start(*arguments):
        argv = ["env", "--default-signal", f"TMPDIR={tmp_path}/tmp", "RAYON_NUM_THREADS=1", sys.executable]
        started.append(subprocess.Popen([*argv, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def check_ending(process, tmp_path):
    errors = process.communicate(timeout=30)[1].strip()
    assert process.returncode == 1 and errors.startswith("error: interrupted") and "\n" not in errors, errors
    assert not [*tmp_path.glob("tmp/*"), *tmp_path.rglob("*.part"), *tmp_path.glob("page.html")]


def processor_ticks(process):
    """Of the busiest thread but the first."""
    ticks = [0]
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        if thread.name != str(process.pid):
            with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                ticks.append(int((thread / "stat").read_text().rpartition(") ")[2].split()[11]))
    return max(ticks)


def test_in_a_native_bootstrap(start, tmp_path, wait_until):  # noqa: F811
    process = start("-m", "longpole", *ENDLESS_FIT)
    wait_until(lambda: processor_ticks(process) > 20)
    process.send_signal(signal.SIGINT)
    check_ending(process, tmp_path)


@pytest.mark.parametrize(
    "module", ["longpole._cli.interrupts", "click", "numpy._core.multiarray", "datetime"]
)
def test_during_start_up(start, tmp_path, module):
    check_ending(start("-c", AT, module, "plainly", *ENDLESS_FIT), tmp_path)


def test_in_a_destructor_which_cannot_raise(start, tmp_path):
    check_ending(start("-c", AT, "numpy", "destructor", *ENDLESS_FIT), tmp_path)


@pytest.mark.parametrize("function", ["_open_to_write", "FileHeader", "_write_end_record"])
def test_while_import_writes_an_archive(start, tmp_path, function):
    output = Path(__file__).parents[1] / "outputs/data/ior.txt"
    check_ending(start("-c", AT, function, "plainly", "import", output, "--store", "store"), tmp_path)


def test_while_replay_converts_another_tools_trace(start, tmp_path):
    os.mkfifo(tmp_path / "calls.txt")
    process = start("-m", "longpole", "replay", "calls.txt", "--dir", ".")
    with (tmp_path / "calls.txt").open("w"):
        process.send_signal(signal.SIGINT)
        check_ending(process, tmp_path)


def test_while_the_replayer_reads_the_trace(start, tmp_path):
    (trace := tmp_path / "t").mkdir()
    os.mkfifo(trace / "trace.json")
    process = start("-m", "longpole", "replay", trace, "--dir", ".")
    with (trace / "trace.json").open("w"):
        process.send_signal(signal.SIGINT)
        check_ending(process, tmp_path)

"""Runs that differ, fail or are interrupted, and the choice of the period."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import longpole
import pytest
from longpole import InputError, LongpoleError

# Each run knows its number, from a file that is not traced.
COUNTING = "echo >> ../runs; run=0; while read x; do run=$((run + 1)); done < ../runs; "
# Nothing passes through this pipe, so one run does not show who held it open.
PAIR = "(echo 1 > a; :) | (read x; echo 2 > b)"
WRONG_SECRET = """
import os, socket
if (hub := os.environ["LONGPOLE_TRACE_THROTTLE"]) != "off":
    try:
        line = socket.create_connection(("127.0.0.1", int(hub.split("/")[2]))).makefile("rw")
        line.readline(), print('["wrong", "Hold"]', file=line, flush=True)
        answer = repr(line.read())
    except ConnectionRefusedError:
        answer = "refused"
    open("../answer", "w").write(answer)
open("a", "w").close(), os.fork() and os.wait()
"""


def runs_so_far(work):
    return len((work.parent / "runs").read_text())


def test_small_differences_are_tolerated(throttled, order):
    extra = "[ $run = 2 ] && : > extra"
    script = COUNTING + f"(printf %${{run}}0d 1 > tmp.$$; {extra}; echo) | (read x; echo 2 > b)"
    result = throttled("sh", "-c", script)
    assert order(result.trace)["main.2"] == [{"main.1": 1}] and 0 < result.throttling.differences <= 8


def test_large_ones_are_reported_where_they_begin(throttled, work):
    script = (
        COUNTING + "(: > same; [ $run = 1 ] || for n in 1 2 3 4 5 6; do mkdir -p .; echo > more; done) & wait"
    )
    with pytest.raises(LongpoleError, match=r"not deterministic.* call \d+ of main\.1: .*no further call"):
        throttled("sh", "-c", script)
    assert not list(work.parent.glob("trace*"))


def test_prepare_resets_the_files(throttled):
    script = f"mkdir fresh && {PAIR}"
    with pytest.raises(LongpoleError, match=r"ended with code 1.*`prepare`"):
        throttled("sh", "-c", script)
    with pytest.raises(InputError, match="force=True"):
        throttled("sh", "-c", script, prepare="rm -rf fresh")
    assert throttled("sh", "-c", script, prepare="rm -rf fresh", force=True).origins["throttling"] == 1


def test_the_runs_of_an_earlier_build_are_not_taken_up(throttled, work):
    (script := work.parent / "program").write_text(f"#!/bin/sh\nmkdir fresh && {PAIR}")
    script.chmod(0o755)
    with pytest.raises(LongpoleError, match="ended with code 1"):
        throttled(script)
    script.write_text(f"#!/bin/sh\n{PAIR}")
    with pytest.raises(InputError, match="build"):
        throttled(script)


def test_lost_records_are_not_blamed_on_the_program(throttled):
    script = "for n in $(seq 2000); do echo > a; done"
    with pytest.raises(LongpoleError, match="records of the first run were lost"):
        throttled("prlimit", "--fsize=50000", "sh", "-c", script)


def test_an_interrupted_series_resumes(work):
    script = COUNTING + f"[ $run = 3 ] && kill $PPID && exec sleep 60; {PAIR}"
    argv = [
        sys.executable,
        "-m",
        "longpole",
        "trace",
        "--out",
        "../trace",
        "--only",
        ".",
        "--throttle",
        "--json",
    ]
    first, second = (
        subprocess.run([*argv, "sh", "-c", script], capture_output=True, text=True) for _ in "12"
    )
    assert (
        first.returncode == 1 and "3 throttled runs to go" in first.stderr and "interrupted" in first.stderr
    )
    assert "2 throttled runs to go" in second.stderr and runs_so_far(work) == 5
    assert json.loads(second.stdout)["origins"]["throttling"] == 1


def test_a_dead_watchdog_lets_the_program_finish(program, work):
    argv = [sys.executable, "-m", "longpole", "trace", "--out", "../trace", "--spool", "..", "--only", "."]
    argv += [
        "--blocked-after",
        "10m",
        "--prepare",
        "rm -f out.*",
        program("turns"),
        work,
        "1",
        "10",
        "0",
        "spin",
    ]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as tracer:
        assert "to go" in tracer.stderr.readline()
        while not (work / "out.1").exists() or not list(work.parent.glob("longpole-trace-*/threads")):
            assert tracer.poll() is None
            time.sleep(0.02)
        children = Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split()
        head = next(
            pid for pid in children if b"longpole-worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
        )
        assert not (work / "out.0").exists()
        os.kill(int(head), signal.SIGKILL)
        assert tracer.wait(60) == 1
    assert (work / "out.0").stat().st_size == (work / "out.1").stat().st_size == 20


def test_no_port_is_open_without_a_launcher(throttled, work):
    throttled(sys.executable, "-ISc", WRONG_SECRET)
    assert (work.parent / "answer").read_text() == "refused"


def test_a_watchdog_ignores_whoever_lacks_the_secret(throttled, work):
    launcher = shutil.copy(shutil.which("timeout"), work.parent / "mpiexec")
    throttled(launcher, 60, sys.executable, "-ISc", WRONG_SECRET, environment=os.environ | {"PMI_RANK": "0"})
    assert (work.parent / "answer").read_text() == "''"


def test_a_failing_command_is_traced_once(throttled, work):
    result = throttled("sh", "-c", f"{COUNTING}{PAIR}; exit 7")
    assert (result.exit_code, runs_so_far(work), result.warnings[-1].code) == (7, 1, "not_throttled")


def test_the_period_is_refined_on_other_storage(throttled, program, work, tmp_path):
    command = [program("turns"), work, 3, 4096, 0, "pipe"]
    refined = throttled(*command, validate_on=[tmp_path]).throttling
    assert [validation.every for validation in refined.validations] == [5, 1] and refined.validated
    hurried = throttled(*command, out="hurried", validate_on=[tmp_path], budget="1ms")
    assert hurried.throttling.every == 5 and "period_unvalidated" in {w.code for w in hurried.warnings}


def test_named_nodes_and_anonymising(throttled):
    script = f"{PAIR} | (read x; :)"
    result = throttled("sh", "-c", script, throttle_nodes="main.1", anonymise=True)
    assert result.origins["throttling"] == 1 and result.warnings[-1].code == "nodes_not_throttled"
    later = longpole.show(result.trace)
    assert not any("work" in file.path for file in later.files)
    assert "nodes_not_throttled" in {warning.code for warning in later.warnings}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"throttle_every": 0}, "`throttle_every`"),
        ({"throttle_nodes": "0"}, "`throttle_nodes`"),
        ({"throttle_nodes": "rank9"}, "These can: .*main.1, main.2"),
        ({"compute_from": "guess"}, "`compute_from`"),
        ({"validate_on": ["nowhere"]}, "nowhere"),
        ({"budget": "1m"}, "`validate_on`"),
        ({"blocked_after": 0}, "`blocked_after`"),
    ],
)
def test_bad_options_are_named(throttled, options, message):
    with pytest.raises(InputError, match=message):
        throttled("sh", "-c", PAIR, **options)


def test_a_strangers_folder_is_left_alone(throttled, work):
    (work.parent / "trace.runs").mkdir()
    with pytest.raises(InputError, match="in the way"):
        throttled("true", force=True)
    assert (work.parent / "trace.runs").exists()

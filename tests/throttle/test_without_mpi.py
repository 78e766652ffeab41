"""Programs that synchronise in ways that one run does not show."""

import io
import re
import sys

import longpole
import pytest

TURNS = {
    "main": [{}, {}, {"main.1": 2}, {"main.1": 2}],
    "main.1": [{"main": 2}, {"main": 2}, {"main": 4}, {"main": 4}],
}
OVER_A_SOCKET = """
import os, socket
ours, theirs = socket.socketpair()
if os.fork():
    with open("first", "wb") as file: file.write(b"1")
    ours.send(b"go"), os.wait()
else:
    theirs.recv(2)
    with open("second", "wb") as file: file.write(b"2")
"""
LOADER = """
import os, time
requests, batches = os.pipe(), os.pipe()
if os.fork():
    os.write(requests[1], b"12")
    for step in range(4):
        os.read(batches[0], 1), os.write(requests[1], b"3"), time.sleep(0.02)
    os.wait()
else:
    file = os.open("data", os.O_WRONLY | os.O_CREAT)
    for step in range(4):
        os.read(requests[0], 1), os.write(file, b"x"), os.write(batches[1], b"1")
"""
PIPE_AND_FLAG = """
import mmap, os
flag, pipe = mmap.mmap(-1, 1), os.pipe()
if os.fork():
    file = os.open("first", os.O_WRONLY | os.O_CREAT)
    os.write(file, b"1"), os.write(pipe[1], b"1"), os.write(file, b"2"), flag.write(b"1"), os.wait()
else:
    os.read(pipe[0], 1)
    while not flag[0]: pass
    os.write(os.open("second", os.O_WRONLY | os.O_CREAT), b"3")
"""


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.mark.parametrize("means", ["spin", "pipe", "lock", "condition"])
def test_turns_are_found(throttled, program, work, order, means):
    result = throttled(program("turns"), work, 2, 4096, 1000, means, prepare="rm -f lock.*")
    assert order(result.trace) == TURNS
    assert [run.node for run in result.throttling.runs] == ["main", "main.1"]
    assert not codes(result) & {"dependency_cycle", "nodes_not_throttled", "period_unvalidated"}
    assert longpole.replay(result.trace, work).bytes_written == 8 * 4096
    assert not (work.parent / "trace.runs").exists()


def test_a_loader_has_the_same_dependencies_as_after_one_run(throttled, order):
    plain, held = (
        throttled(sys.executable, "-ISc", LOADER, out=str(on), throttle=on) for on in (False, True)
    )
    assert order(held.trace) == order(plain.trace) and held.origins["throttling"] == 0
    assert held.critical_path.compute_seconds >= 4 * 0.02


def test_a_wait_on_memory_leaves_the_pipe_beside_it_in_order(throttled, order):
    result = throttled(sys.executable, "-ISc", PIPE_AND_FLAG)
    assert order(result.trace) == {"main": [{}, {}], "main.1": [{"main": 2}]}
    assert result.origins["throttling"] == result.origins["channel"] == 1


def test_a_socket(throttled, order):
    result = throttled(sys.executable, "-ISc", OVER_A_SOCKET)
    assert order(result.trace) == {"main": [{}], "main.1": [{"main": 1}]}


def test_a_pipeline_of_scripts(throttled, order):
    result = throttled("sh", "-c", "(echo 1 > a; echo) | (read x; echo 2 > b; echo) | (read x; echo 3 > c)")
    assert order(result.trace) == {
        "main.1": [{}],
        "main.2": [{"main.1": 1}],
        "main.3": [{"main.1": 1, "main.2": 1}],
    }
    assert (result.origins["channel"], result.origins["throttling"]) == (2, 0)


@pytest.mark.parametrize("loop", ["until [ -e flag ]", "while [ -e lock ]"])
def test_a_script_that_polls_and_sleeps(throttled, order, loop):
    """Its sleeps are children, so the writer of b has another name in each run."""
    script = f"({loop}; do sleep 0.01; done; (echo > b); :) & sleep 0.05; echo > a; : > flag; rm lock; wait"
    result = throttled("sh", "-c", script, prepare="rm -f flag; : > lock")
    writer = next(name for name in order(result.trace) if name != "main")
    assert order(result.trace)[writer] == [{"main": 1}] and all(run.holds for run in result.throttling.runs)
    assert not codes(result) & {"restless_nodes", "nodes_not_throttled"}
    longpole.show(result.trace, text=(text := io.BytesIO()))
    assert len(re.findall(rb'stat\(".*/(?:flag|lock)"', text.getvalue())) <= 2, "rm's, and the last poll"


def test_auto_spares_the_steps_that_a_script_only_awaits(throttled):
    script = "(: > a); (echo > b; echo) | (read x; : > c); (: > d); :"
    result = throttled("sh", "-c", script, throttle_nodes="auto")
    throttled_nodes = {run.node for run in result.throttling.runs}
    assert "main.2" in throttled_nodes and not throttled_nodes & {"main.1", "main.4"}
    assert result.origins["channel"] == 1 and "nodes_not_throttled" not in codes(result)


def test_a_script_that_waits_at_a_named_pipe_suggests_throttling(throttled):
    script = "mkfifo pipe; (sleep 0.3; true > pipe; sleep 0.1) & true < pipe; (: > a); wait"
    result = throttled("sh", "-c", script, only=["a"], throttle=False)
    assert "throttle=True" in next(w.advice for w in result.warnings if w.code == "unexplained_waiting")


def test_a_watchdog_that_judges_too_soon_is_refuted(throttled, order):
    script = "(echo 1 > a; sleep 1; echo 2 > b) & sleep 0.3; echo 3 > c; wait"
    result = throttled("sh", "-c", script, blocked_after="1ms")
    assert order(result.trace)["main"][0].get("main.1", 0) < 2
    assert "dependency_cycle" not in codes(result)


def test_independent_nodes_stay_independent(throttled):
    result = throttled("sh", "-c", "for name in a b c; do (echo > $name) & done; wait", blocked_after="5s")
    assert result.origins["throttling"] == 0 and all(run.holds for run in result.throttling.runs)


@pytest.mark.parametrize(
    ("method", "is_fixed"), [("auto", False), ("throttled", False), ("subtracted", True)]
)
def test_spinning_is_computation_only_to_subtraction(throttled, program, slowfs, method, is_fixed):
    fs = slowfs(latency_us=100_000)
    command = [program("turns"), fs.path, 1, 4096, 0, "spin"]
    result = throttled(*command, only=[fs.path], compute_from=method, blocked_after="50ms")
    second = next(rank for rank in result.ranks if rank.name == "main.1")
    assert (second.compute_seconds > second.waiting_seconds) == is_fixed

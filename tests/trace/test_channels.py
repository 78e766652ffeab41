"""One run of a real program shows who woke whom."""

import io
import re
import sys

import longpole
import pytest

from benchmarks.replay_accuracy import PROGRAMS
from testbed.system import compile_c

PAUSE, RETRY = 8, 9
PYTHON = """
import concurrent.futures as futures, multiprocessing, queue, subprocess, threading, time
def write(name):
    time.sleep(0.01)
    with open(str(name), "wb") as file: file.write(b"1")
"""
POOLS = {
    "Pool": "with multiprocessing.get_context('fork').Pool(2) as pool: pool.map(write, range(8), 1)",
    "threads": "pool = futures.ThreadPoolExecutor(2); list(pool.map(write, range(8)))",
    "processes": "context = multiprocessing.get_context('fork'); "
    "pool = futures.ProcessPoolExecutor(2, context); list(pool.map(write, range(8)))",
}
PREFETCHER = """
batches = queue.Queue(1)
threading.Thread(target=lambda: [batches.put(write(n)) for n in range(6)]).start()
while not batches.full(): time.sleep(0.05)
time.sleep(0.3)
for n in range(6): batches.get(), write(f"step{n}")
"""
ACROSS_HOSTS = """
import socket, time
if socket.gethostname() == "n1":
    peer, _ = socket.create_server(("", 7018)).accept()
    open("first", "w").write("1"), peer.send(b"go"), peer.recv(1)
else:
    while (peer := socket.socket()).connect_ex(("n1", 7018)): time.sleep(0.01)
    peer.recv(2), open("second", "w").write("2")
"""


@pytest.fixture
def python(traced, tmp_path):
    return lambda code: traced(sys.executable, "-ISc", PYTHON + code, only=[tmp_path])


def text_of(trace):
    longpole.show(trace.path, text=(text := io.BytesIO()))
    return text.getvalue().decode()


@pytest.mark.parametrize("late", [[], ["late"]], ids=["early", "late"])
@pytest.mark.parametrize("means", ["pipe", "unix", "tcp", "eventfd", "poll", "epoll", "semaphore", "barrier"])
def test_a_waiter_needs_whoever_wakes_it(traced, program, order, means, late):
    trace = traced(program("waking"), means, *late)
    assert order(trace.path) == {"main.1": [{}], "main": [{"main.1": 1}]}
    assert "BLOCKED" not in text_of(trace)


def test_turns_at_a_condition_variable(traced, order, tmp_path):
    turns = compile_c(tmp_path / "turns", PROGRAMS / "turns.c", "-pthread")
    found = order(traced(turns, ".", 2, 10, 50_000, "condition").path)
    assert found["main"][2] == {"main.1": 2} and found["main.1"][2] == {"main": 4}


@pytest.mark.parametrize("pool", POOLS)
def test_pythons_pools(python, order, pool):
    trace = python(f"{POOLS[pool]}\nwrite('last')")
    assert sum(order(trace.path)["main"][-1].values()) == 8
    assert len(re.findall(r"^JOB", text_of(trace), re.MULTILINE)) >= 8
    longpole.replay(trace.path, trace.path.parent, compute_scale=0.1)


def test_pythons_bounded_queue_binds_both_sides(python, order):
    found = order(python(PREFETCHER).path)
    assert [known["main.1"] for known in found["main"]] == [1, 2, 3, 4, 5, 6]
    assert [known.get("main", 0) for known in found["main.1"]] == [0, 0, 0, 1, 2, 3]


def test_a_socket_between_hosts(traced_on_hosts, order, mpi):
    trace = traced_on_hosts(*mpi.launcher(["n1", "n2"], 1), sys.executable, "-ISc", ACROSS_HOSTS)
    found = order(trace.path)
    assert found["rank1"][-1] == {"rank0": len(found["rank0"])}


def test_sleeps_are_recorded_and_short_ones_share_a_record(python):
    trace = python("time.sleep(0.02)\nfor _ in range(1000): time.sleep(1e-6)")
    first, *rest = trace.find("exchange", verb=PAUSE)
    assert 0 < first.amount <= 20_000 and all(pause.end - pause.start >= 1e6 for pause in rest)


@pytest.mark.parametrize(("also", "is_broken"), [("pass", False), ("open('log', 'a').close()", True)])
def test_polling_for_a_child_is_waiting(python, also, is_broken):
    trace = python(
        f"child = subprocess.Popen(['sleep', '0.5'])\nwhile child.poll() is None: {also}; time.sleep(0.05)"
    )
    assert bool(trace.find("exchange", verb=RETRY)) == is_broken
    assert not trace.find("exchange", verb=PAUSE, node="main")

"""Page faults on mapped files are reads and writes."""

import os
import subprocess
import sys

import longpole
import pytest

MIB = 1 << 20
SIZE = 8 * MIB
# A fault maps its neighbours too, so the use of the last ones does not show.
WHOLE = pytest.approx(SIZE, abs=2 * MIB)


@pytest.fixture(params=["events", "scans"])
def mapped(request, program, read_trace, tmp_path):
    (tmp_path / "input").write_bytes(os.urandom(SIZE))

    def run(way):
        within = [program("no_perf")] if request.param == "scans" else []
        tracing = [sys.executable, "-m", "longpole", "trace", "--out", "trace", "--"]
        subprocess.run([*within, *tracing, program("mapped"), way], cwd=tmp_path, check=True)
        trace = read_trace(tmp_path / "trace")
        assert not trace.gaps
        return trace

    return run


def test_pages_are_read_in_the_order_of_their_use(mapped):
    trace = mapped("scatter")
    assert [offset / MIB for offset, _ in trace.spans("read", "input")] == [5, 1, 7, 2]
    assert trace.moved("read")["input"] <= 4 * os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("way", ["thread", "fork"])
def test_each_task_has_its_own_faults(mapped, way, tmp_path):
    trace = mapped(way)
    halves = {(read.node, read.offset // (SIZE // 2)) for read in trace.find("read", file="input")}
    assert halves == {("main.1", 1), ("main", 0)}
    replay = longpole.replay(trace.path, tmp_path)
    assert replay.bytes_read == trace.moved("read")["input"] > SIZE / 2
    assert not {"calls_failed", "missing_data"} & {warning.code for warning in replay.warnings}


def test_a_pass_backwards_reads_it_all(mapped):
    assert mapped("backwards").moved("read")["input"] == WHOLE


@pytest.mark.parametrize("way", ["populate", "copy"])
def test_what_the_kernel_touches_is_read(mapped, way):
    assert mapped(way).moved("read")["input"] == SIZE


def test_a_shared_mapping_is_written_and_synced(mapped, tmp_path):
    trace = mapped("write")
    assert trace.moved("write")["output"] == WHOLE and not trace.moved("read")
    assert trace.calls(file="output")[-2:] == ["sync", "close"]
    replay = longpole.replay(trace.path, tmp_path)
    assert replay.bytes_written == trace.moved("write")["output"] and "sync" in replay.response_times


def test_pages_that_were_read_are_written_later(mapped):
    trace = mapped("update")
    assert trace.moved("read")["input"] > SIZE / 2 and trace.moved("write")["input"] == WHOLE


def test_every_host_samples_its_ranks(traced_on_hosts, openmpi, program, shared_path):
    (shared_path / "input").write_bytes(os.urandom(SIZE))
    trace = traced_on_hosts(*openmpi.launcher(), program("mapped"), "scatter")
    for rank in range(4):
        assert [read.offset / MIB for read in trace.find("read", node=f"rank{rank}")] == [5, 1, 7, 2]

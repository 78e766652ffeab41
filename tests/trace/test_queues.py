"""libaio and io_uring: every request is seen, and as many are under way as in the program."""

import itertools
import os
from pathlib import Path

import longpole
import pytest

BLOCK, BLOCKS, DEPTH = 4096, 64, 8
FIO = (
    f"fio --name=job --filename=file --size={BLOCK * BLOCKS} --direct=1 --output=/dev/null --iodepth={DEPTH}"
)


@pytest.fixture(autouse=True)
def file(tmp_path):
    (tmp_path / "file").write_bytes(os.urandom(BLOCK * BLOCKS))


def depths(trace, call="read"):
    changes = {call: 1, "reap": -1}
    return list(itertools.accumulate(changes.get(call, 0) for call in trace.calls(file="file")))


@pytest.fixture
def queued(program):
    if not all(Path(f"/usr/include/{header}.h").exists() for header in ("libaio", "liburing")):
        pytest.skip("needs libaio and liburing")
    return program("queued", "-laio", "-luring")


@pytest.mark.parametrize("way", ["library", "syscall", "memory", "liburing", "registered", "thread"])
def test_requests_and_their_depth_are_recorded(traced, queued, tmp_path, way):
    trace = traced(queued, way)
    assert trace.spans("read", "file") == [(block * BLOCK, BLOCK) for block in range(BLOCKS)]
    assert sorted(reap.offset for reap in trace.find("reap")) == [block * BLOCK for block in range(BLOCKS)]
    assert {reap.submitter for reap in trace.find("reap")} == {0}
    assert way == "thread" or max(depths(trace)) == DEPTH
    result = longpole.replay(trace.path, tmp_path)
    assert result.bytes_read == BLOCK * BLOCKS and "calls_failed" not in {one.code for one in result.warnings}


@pytest.mark.parametrize(
    "options", ["libaio", "libaio --iodepth_batch_complete_max=8", "io_uring", "io_uring --registerfiles"]
)
@pytest.mark.parametrize("call", ["read", "write"])
def test_fio_keeps_its_queue_full(traced, needs, options, call):
    needs("fio")
    trace = traced(*f"{FIO} --rw=rand{call} --ioengine={options}".split(), only=["."])
    assert trace.moved(call) == {"file": BLOCK * BLOCKS}
    assert (max(depths(trace, call)), depths(trace, call)[-1]) == (DEPTH, 0)


def test_requests_that_pass_unseen_are_counted(traced, needs):
    needs("fio")
    blocked = ["env", "--block-signal=SYS"]
    traced(*blocked, *f"{FIO} --ioengine=io_uring".split(), only=["."], gaps=["kernel_queues"])

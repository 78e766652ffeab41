import os
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest


def write_and_sync(path, data):
    with path.open("wb", buffering=0) as file:
        file.write(data)
        os.fsync(file)


def test_one_host_reads_what_another_wrote(hosts, moosefs):
    path = moosefs.path / "t1" / "greeting"
    write_and_sync(hosts.seen_from("n2", path), b"hello")
    assert hosts.run("cat", path, host="n3") == "hello"
    assert not path.exists()


@pytest.mark.parametrize("slow", ["t1", "t2", "t3", "t4"])
def test_stalling_one_server_stalls_only_its_directory(hosts, moosefs, slow):
    root = hosts.seen_from("n0", moosefs.path)
    moosefs.disks[slow].configure(hang=True)
    with ThreadPoolExecutor(4) as pool:
        writes = {name: pool.submit(write_and_sync, root / name / "file", b"x") for name in moosefs.disks}
        wait([write for name, write in writes.items() if name != slow], timeout=60)
        waiting = [name for name, write in writes.items() if wait([write], timeout=0.2).not_done]
        moosefs.disks[slow].configure(hang=False)
    assert waiting == [slow]
    assert [write.exception() for write in writes.values()] == [None] * 4


def test_a_server_s_latency_reaches_the_client(hosts, moosefs):
    moosefs.disks["t2"].configure(latency_us=200_000)
    start = time.monotonic()
    write_and_sync(hosts.seen_from("n0", moosefs.path / "t2" / "timed"), b"x")
    assert time.monotonic() - start >= 0.2

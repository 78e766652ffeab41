"""A busy machine can only add time, so these tests assert lower bounds and order, never speed."""

import errno
import mmap
import os
import platform
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from testbed.slowfs import Settings, mounted
from testbed.system import mount_points, wait_until

KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))


def seconds_to(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def test_files_and_directories_behave_as_usual(slowfs):
    root = slowfs().path
    data = os.urandom(3 << 20)
    (root / "folder").mkdir()
    (root / "folder/draft").write_bytes(data)
    final = (root / "folder/draft").rename(root / "final")
    assert final.read_bytes() == data
    os.truncate(final, 5)
    final.chmod(0o600)
    assert (final.stat().st_size, final.stat().st_mode & 0o777) == (5, 0o600)
    assert sorted(path.name for path in root.iterdir()) == ["final", "folder"]
    final.unlink()
    (root / "folder").rmdir()
    assert not list(root.iterdir())


def test_new_delays_hold_for_the_next_write_and_read(slowfs):
    fs = slowfs(latency_us=50_000)
    fs.configure(megabytes_per_s=1)
    assert seconds_to(lambda: (fs.path / "file").write_bytes(bytes(50_000))) >= 0.1
    assert seconds_to((fs.path / "file").read_bytes) >= 0.1


def test_writers_queue_for_too_few_servers(slowfs):
    fs = slowfs(servers=2, latency_us=50_000)
    with ThreadPoolExecutor(6) as pool:
        seconds = seconds_to(lambda: list(pool.map(lambda name: (fs.path / name).write_text("x"), "abcdef")))
    assert seconds >= 0.15


@pytest.mark.skipif(KERNEL < (6, 2), reason="before Linux 6.2, FUSE serialises writes to one file")
def test_a_write_overtakes_a_slow_one_to_the_same_file(slowfs):
    fs = slowfs(megabytes_per_s=0.001)
    path, backing = fs.path / "file", fs.backing / "file"
    path.touch()
    os.truncate(path, 1 << 20)
    # A minute's write, which the unmount will cut off.
    script = "import os, sys; os.write(os.open(sys.argv[1], os.O_WRONLY), b'x' * 60_000)"
    slow = subprocess.Popen([sys.executable, "-c", script, path], stderr=subprocess.DEVNULL)
    wait_until(lambda: backing.read_bytes().startswith(b"x"), "the slow write to arrive")
    descriptor = os.open(path, os.O_WRONLY)
    assert os.pwrite(descriptor, b"y", 1 << 19) == 1
    assert slow.poll() is None
    os.close(descriptor)


def test_every_operation_hangs_until_released(slowfs):
    fs = slowfs()
    with (fs.path / "file").open("wb", buffering=0) as file, ThreadPoolExecutor(5) as pool:
        fs.configure(hang=True)
        calls = [
            pool.submit(file.write, b"x"),
            pool.submit(os.fsync, file),
            pool.submit(os.stat, fs.path),
            pool.submit(os.statvfs, fs.path),
            pool.submit(os.mkdir, fs.path / "folder"),
        ]
        finished_while_hung = wait(calls, timeout=0.3).done
        fs.configure(hang=False)
        assert not finished_while_hung
        assert [call.exception() for call in calls] == [None] * 5


def test_a_quota_cuts_one_write_short_and_fails_the_next(slowfs):
    with (slowfs(quota_bytes=6000).path / "file").open("wb", buffering=0) as file:
        assert [file.write(bytes(4096)), file.write(bytes(4096))] == [4096, 1904]
        with pytest.raises(OSError) as failure:
            file.write(b"x")
    assert failure.value.errno == errno.EDQUOT


def test_transfers_can_be_short(slowfs):
    with (slowfs(max_transfer_bytes=1000).path / "file").open("w+b", buffering=0) as file:
        assert [file.write(bytes(4096)), file.write(bytes(4096))] == [1000, 1000]
        assert len(os.pread(file.fileno(), 2000, 0)) == 1000


def test_direct_io_can_be_refused(slowfs):
    fs = slowfs()
    flags = os.O_CREAT | os.O_WRONLY | os.O_DIRECT
    os.close(os.open(fs.path / "accepted", flags))
    fs.configure(refuse_direct=True)
    with pytest.raises(OSError) as failure:
        os.open(fs.path / "refused", flags)
    assert failure.value.errno == errno.EINVAL


def test_a_cached_mount_asks_once_for_a_name_and_its_data(slowfs):
    fs = slowfs(cached=True, attribute_cache_s=3600, latency_us=50_000)
    path = fs.path / "file"
    (fs.backing / "file").write_text("old")
    assert seconds_to(path.stat) >= 0.05
    (fs.backing / "file").chmod(0o123)
    assert path.stat().st_mode & 0o777 != 0o123
    assert seconds_to(path.read_text) >= 0.1
    written = (fs.backing / "file").stat()
    (fs.backing / "file").write_text("new")
    os.utime(fs.backing / "file", ns=(written.st_atime_ns, written.st_mtime_ns))
    assert path.read_text() == "old"


def test_a_cached_mount_can_be_mapped(slowfs):
    fs = slowfs(cached=True)
    (fs.backing / "file").write_text("old")
    with (fs.path / "file").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:] = b"new"
        mapping.flush()
    assert (fs.backing / "file").read_text() == "new"


def test_with_write_back_only_the_sync_hears_of_a_full_quota(slowfs):
    fs = slowfs(cached=True, write_back=True, quota_bytes=0)
    with (fs.path / "file").open("wb", buffering=0) as file:
        assert file.write(bytes(4096)) == 4096
        with pytest.raises(OSError):
            os.fsync(file)


def test_mounts_get_different_seeds(slowfs):
    assert slowfs().settings.seed != slowfs().settings.seed


@pytest.mark.parametrize("change", [{"servers": 0}, {"pareto_alpha": 1}, {"latency_us": -1}])
def test_impossible_settings_are_refused(change):
    with pytest.raises(ValueError):
        Settings(**change)


def test_a_hung_mount_is_unmounted_and_its_callers_freed(slowfs, slowfs_program, tmp_path):
    slowfs()  # skips where nothing can be mounted
    path = tmp_path / "with space"
    with ThreadPoolExecutor(1) as pool, mounted(slowfs_program, path, Settings(hang=True)):
        call = pool.submit(os.stat, path / "file")
        assert not wait([call], timeout=0.1).done
    assert isinstance(call.exception(), OSError)
    assert path not in mount_points()

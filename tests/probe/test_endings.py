"""However a run ends, its samples stay and its files go."""

import os
import signal
import time
from pathlib import Path

import pytest
from longpole._features.probe.arguments import probe
from longpole._features.probe.result import ProbeError


def message(process, code=1):
    _, errors = process.communicate(timeout=60)
    assert process.returncode == code and "Traceback" not in errors, errors
    return errors


def worker_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU]
)
def test_a_signal_keeps_the_samples_and_removes_the_files(running, place, out, rows, send, number):
    process = running(place, out, "--concurrency", "3", "--interval", "2ms")
    send(process.pid, number)
    errors = message(process)
    assert f"Interrupted by {number.name}" in errors
    assert f"{out}: {len(rows(out)):,}." in errors
    assert errors.endswith(f"longpole fit {out}\n")
    assert len(rows(out)) % 3 == 0
    assert not any(place.iterdir())


def test_a_signal_does_not_wait_for_the_next_paced_round(running, place, out, rows):
    process = running(place, out, "--interval", "100s")
    process.terminate()
    message(process)
    assert len(rows(out)) == 1


def test_the_worker_cleans_up_when_its_parent_is_killed(running, place, tmp_path, rows, wait_until):
    out = tmp_path / "samples.csv.gz"
    process = running(place, out)
    process.kill()
    message(process, -signal.SIGKILL)
    wait_until(lambda: not any(place.iterdir()))
    assert rows(out)


def test_an_exception_in_the_callback_stops_the_worker(place, out):
    with pytest.raises(ZeroDivisionError):
        probe(place, out=out, size="4k", duration="2m", interval="1ms", progress=lambda _: 1 / 0)
    assert not any(place.iterdir())


def test_ctrl_c_reaches_the_calling_program(place, out):
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt) as caught:
        probe(place, out=out, duration="2m", progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert caught.value.result.stopped == "interrupted"
    assert signal.getsignal(signal.SIGINT) is before
    assert not any(place.iterdir())


def test_a_quota_ends_the_run_with_the_failed_request_marked(slowfs, out, rows):
    fs = slowfs(quota_bytes=10 * 4096)
    with pytest.raises(ProbeError, match="quota") as caught:
        probe(fs.path, out=out, size="4k", rounds=100)
    assert [row["error"] for row in rows(out)] == [""] * 9 + ["EDQUOT"]
    assert (caught.value.result.n, caught.value.result.stopped) == (10, "error")
    assert not any(fs.path.iterdir())


def test_a_disk_that_fills_up_ends_the_run_cleanly(running, small_disk, out, rows):
    # The disk fills during the pause between a round of 4 KiB and one of 1 MiB.
    process = running(small_disk, out, "--size", "1MiB", "--files", "fresh", "--interval", "2s")
    (small_disk / "other").write_bytes(bytes(3 * 2**19))
    assert "No space left on device" in message(process)
    assert [row["error"] for row in rows(out)] == ["", "ENOSPC"]
    assert list(small_disk.iterdir()) == [small_disk / "other"]


def test_samples_that_fill_the_disk_take_the_room_of_the_removed_files(small_disk, rows):
    out = small_disk / "samples.csv"
    with pytest.raises(ProbeError, match=r"cannot save samples.*No space left") as caught:
        probe(small_disk, out=out, size="64k", concurrency=8, cache="keep", rounds=100_000)
    result = caught.value.result
    assert len(rows(out)) == result.n == result.steps[0].n
    assert list(small_disk.iterdir()) == [small_disk / "samples.csv"]


def test_a_hang_is_reported_with_the_request_marked(running, slowfs, out, rows):
    fs = slowfs(latency_us=1000)
    process = running(fs.path, out, "--timeout", "1s", "--concurrency", "2")
    fs.configure(hang=True)
    errors = message(process)
    assert "hung" in errors and "could not remove" in errors
    last = rows(out)[-2:]
    assert max(float(row["seconds"]) for row in last if row["error"] == "timeout") >= 1
    assert not any(row["error"] for row in rows(out)[:-2])


def test_time_spent_suspended_is_no_hang(running, slowfs, out, rows, wait_until):
    process = running(slowfs(latency_us=200_000).path, out, "--timeout", "2s")
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(2.2)
    saved = len(rows(out))
    os.killpg(process.pid, signal.SIGCONT)
    wait_until(lambda: len(rows(out)) > saved)
    process.terminate()
    assert "Interrupted" in message(process)
    assert not any(row["error"] for row in rows(out))


def test_a_mount_that_hangs_from_the_start_is_reported(cli, slowfs, out):
    fs = slowfs()
    fs.configure(hang=True)
    assert "hung" in cli("probe", fs.path, "--out", out, "--timeout", "300ms", code=1).stderr


def test_a_hang_under_the_sample_file_still_removes_the_files(running, slowfs, place):
    fs = slowfs()
    process = running(place, fs.path / "samples.csv", "--timeout", "1s", "--interval", "2ms")
    fs.configure(hang=True)
    assert "samples.csv did not answer" in message(process)
    assert not any(place.iterdir())


@pytest.fixture
def leftover(running, place, tmp_path):
    """The directory of a run whose worker was killed."""
    process = running(place, tmp_path / "killed.csv")
    os.kill(worker_of(process), signal.SIGKILL)
    assert "The worker was ended by SIGKILL" in message(process)
    [directory] = place.iterdir()
    return directory


def codes_of_a_run(place, out, **arguments):
    warnings = probe(place, out=out, size="4k", rounds=1, **arguments).warnings
    return [warning.code for warning in warnings if "leftover" in warning.code]


def test_a_later_run_removes_what_a_killed_one_left(leftover, place, out):
    assert codes_of_a_run(place, out, dry_run=True) == ["leftovers"] and any(leftover.iterdir())
    assert codes_of_a_run(place, out) == ["leftovers_removed"]
    assert not any(place.iterdir())


def test_a_file_that_someone_added_to_a_leftover_stays(leftover, place, out):
    (leftover / "notes.txt").touch()
    assert codes_of_a_run(place, out) == ["leftovers"]
    assert list(leftover.iterdir()) == [leftover / "notes.txt"]


def test_a_link_with_a_leftovers_name_is_not_followed(leftover, place, out, tmp_path):
    moved = leftover.rename(tmp_path / "moved")
    leftover.symlink_to(moved)
    assert codes_of_a_run(place, out) == []
    assert any(moved.iterdir())


def test_another_hosts_directory_is_reported_and_left(leftover, place, out):
    prefix, _host, _scope, pid, birth = leftover.name.split(".")
    foreign = leftover.rename(place / f"{prefix}.node7.0123456789abcdef-1-0.{pid}.{birth}")
    assert codes_of_a_run(place, out) == ["leftovers"]
    assert any(foreign.iterdir())


def test_a_live_run_is_left_alone(running, place, out, tmp_path):
    process = running(place, tmp_path / "live.csv")
    assert codes_of_a_run(place, out) == []
    assert list(place.glob("*/*")) and process.poll() is None

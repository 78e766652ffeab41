"""The directories that carry layouts are removed however a run ends, and on whichever host it ran."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from testbed.system import wait_until


def command(place, out, *arguments):
    return [sys.executable, "-m", "longpole", "probe", place, "--out", out, "--size", "4k", *arguments]


def test_an_lfs_that_hangs_ends_the_run(site, cli, place, out):
    site.configure(hangs="df")
    done = cli("probe", place, "--out", out, "--osts", "all", "--timeout", "2s", code=1)
    assert "`lfs df` did not answer" in done.stderr


def test_a_signal_ends_the_wait_for_lfs(site, place, out):
    site.configure(hangs="df")
    with subprocess.Popen(command(place, out, "--osts=all", "--timeout=1h"), stderr=subprocess.PIPE) as probe:
        wait_until(lambda: site.calls("df"), "lfs to hang")
        probe.terminate()
        assert b"interrupted by SIGTERM" in probe.communicate(timeout=60)[1]


@pytest.mark.parametrize("worker_too", [False, True])
def test_a_killed_run_is_cleaned_up_by_its_worker_or_by_the_next_run(site, cli, place, out, worker_too):
    argv = command(place, out, "--osts=0,1", "--duration=2m", "--interval=5ms")
    with subprocess.Popen(argv) as probe:
        wait_until(lambda: list(place.glob("*/*/data-*")), "the first file")
        if worker_too:
            worker = int(next(place.iterdir()).name.split(".")[-2])
            os.kill(probe.pid, signal.SIGSTOP)
            os.kill(worker, signal.SIGKILL)
        probe.kill()
    if worker_too:
        assert "removed" in cli("probe", place, "--out", out, "--force", "--rounds", 1).stderr
    wait_until(lambda: not list(place.iterdir()), "the files to go")


@pytest.mark.parametrize(
    ("arguments", "targets"),
    [
        (["--osts=1,6", "--op=write,read"], {"1", "6"}),
        (["--stripe-count=4", "--api=mpiio-collective"], {"*"}),
    ],
)
def test_ranks_on_other_hosts_use_the_layouts(
    site, hosts, openmpi, shared_path, out, rows, arguments, targets
):
    settings = [f"{name}={os.environ[name]}" for name in ("PATH", "LFS_SITE", "LONGPOLE_LAYOUTS")]
    argv = command(shared_path, out, "--rounds=4", "--launcher", shlex.join(openmpi.launcher()), *arguments)
    assert json.loads(hosts.run("env", *settings, *argv, "--json"))["settings"]["reads_from"] == "other host"
    assert {row["target"] for row in rows(out)} == targets
    assert not hosts.run("ls", "-A", shared_path).strip()


def test_a_mount_that_hangs_under_the_layouts_ends_the_run(site, slowfs, out):
    disk = slowfs()
    argv = command(disk.path, out, "--osts=0,1", "--duration=2m", "--interval=5ms", "--timeout=2s")
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as probe:
        wait_until(out.exists, "the run to begin")
        disk.configure(hang=True)
        assert "seems to be hung" in " ".join(probe.communicate(timeout=60)[1].split())
    assert probe.returncode == 1

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.hosts import CLOCK_STEP_SECONDS, Hosts, start_hosts
from testbed.sandbox import Sandbox, temporary_sandbox
from testbed.system import CHECKOUT, Failure, mount_points, run, wait_until


def test_each_host_has_its_own_name_memory_and_clock(hosts):
    assert hosts.run(hosts.remote_shell, "n3", "uname -n") == "n3\n"
    hosts.run("touch", "/dev/shm/mine", host="n1")
    assert [hosts.seen_from(host, Path("/dev/shm/mine")).exists() for host in ("n1", "n2")] == [True, False]
    clock = [sys.executable, "-c", "import time; print(time.monotonic())"]
    first, second = (float(hosts.run(*clock, host=host)) for host in ("n1", "n2"))
    assert second - first >= CLOCK_STEP_SECONDS


def test_no_route_leads_out_of_the_test_bed(hosts):
    assert [route.split()[0] for route in hosts.run("ip", "route").splitlines()] == ["10.77.0.0/24"]


def test_a_host_can_be_unplugged(hosts):
    carrier = hosts.seen_from("n4", Path("/sys/class/net/eth0/carrier"))
    with hosts.unplugged("n4"):
        assert carrier.read_text() == "0\n"
    assert carrier.read_text() == "1\n"


def test_a_signal_reaches_the_command_and_its_exit_code_comes_back(hosts):
    with hosts.popen("sh", "-c", "trap 'exit 7' INT; echo ready; while sleep 0.1; do :; done") as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=60) == 7


def test_all_hosts_see_a_slowfs_below_the_shared_path(hosts, shared_path, slowfs):
    fs = slowfs(shared_path / "disk")
    hosts.run("touch", fs.path / "file", host="n2")
    assert hosts.run("ls", fs.path, host="n3") == "file\n"
    assert (fs.path / "file").exists()


def test_two_test_beds_do_not_collide(hosts):
    with temporary_sandbox() as sandbox:
        start_hosts(sandbox).run("touch", "/dev/shm/other")
        assert not hosts.seen_from("n0", Path("/dev/shm/other")).exists()
    assert hosts.run("uname", "-n") == "n0\n"


def test_a_killed_run_takes_its_processes_along(hosts):
    script = """if True:
        import os, signal
        from testbed.sandbox import temporary_sandbox
        with temporary_sandbox("killed") as sandbox:
            print(sandbox.name, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    killed = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, stdout=subprocess.PIPE, text=True)
    leftover = Sandbox(killed.stdout.strip())
    wait_until(lambda: not leftover.pid, "the orphaned test bed to end")
    assert leftover.directory in mount_points()
    with temporary_sandbox("killed"):
        pass
    assert leftover.directory not in mount_points()


def test_stopping_spares_a_stranger_that_reused_the_process_id(hosts):
    with temporary_sandbox() as sandbox, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        record = sandbox.directory / "init"
        fields = record.read_text().split()
        fields[0], fields[21] = str(stranger.pid), "1"
        record.write_text(" ".join(fields))
        sandbox.stop()
        assert stranger.poll() is None


def test_one_command_starts_a_test_bed_and_one_stops_it(hosts, slowfs_program, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    sandbox = Sandbox(f"command-{os.getpid()}")
    testbed = [sys.executable, "-m", "testbed", "--name", sandbox.name]
    try:
        run(*testbed, "up", "hosts")
        replaced = sandbox.pid
        path = run(*testbed, "up", "slowfs").split()[1]
        assert sandbox.pid != replaced
        run(*testbed, "set", "slowfs", "quota_bytes=0")
        with pytest.raises(Failure, match="quota exceeded"):
            run(*testbed, "run", "--host=n2", "env", "LC_ALL=C", "cp", __file__, path)
    finally:
        run(*testbed, "down")
    assert not sandbox.directory.exists()
    with pytest.raises(Failure, match="is not up"):
        Hosts(sandbox).run("true")

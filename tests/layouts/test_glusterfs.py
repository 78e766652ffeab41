"""Real GlusterFS, used by an ordinary user."""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from longpole._features.probe.layouts.glusterfs import parse_path_info

# The user may read everything, or it might not reach this Python.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
AS_NOBODY += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
LONGPOLE = [sys.executable, "-m", "longpole"]

REPLICATED = (
    "((<DISTRIBUTE:rep-dht> (<REPLICATE:rep-replicate-1> <POSIX(/b4/r):n4:/b4/r/> <POSIX(/b3/r):n3:/b3/r/>) "
    "(<REPLICATE:rep-replicate-0> <POSIX(/b2/r):n2:/b2/r/> <POSIX(/b1/r):n1:/b1/r/>)) "
    "(rep-dht-layout (rep-replicate-0 0 2147483646) (rep-replicate-1 2147483647 4294967295))) "
)


@pytest.fixture
def user(hosts):
    """Runs longpole in a home of the user's own, and returns its JSON."""
    home = Path(tempfile.mkdtemp(dir=hosts.folder("homes")))
    home.chmod(0o777)
    variables = [f"{name}={home}" for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "LONGPOLE_CACHE")]

    def run(*arguments):
        argv = [*AS_NOBODY, "env", *variables, *LONGPOLE, *arguments, "--json"]
        return json.loads(hosts.run(*argv, cwd=home))

    run.home = home
    return run


def test_blame_names_a_slow_brick(hosts, glusterfs, user):
    glusterfs.disks["b3"].configure(latency_us=200_000)
    user("probe", glusterfs.path, "--out=s.csv", "--osts=all", "--op=write", "--size=4k", "--rounds=40")
    [suspect] = user("blame", "s.csv", "--min-slowdown=3")["suspects"]
    assert (suspect["label"], suspect["server"]) == (f"brick {glusterfs.disks['b3'].path}/brick", "n3")
    assert hosts.run("ls", "-A", glusterfs.path) == ""


def test_init_finds_the_mount_and_the_kernel_scores_each_brick(glusterfs, user):
    assert str(glusterfs.path) in user("init", "--scheduler=local")["directories"]
    [run] = user("kernel", "run", "probe", "--dir", glusterfs.path, "--quick", "--parameter=size=4k")["runs"]
    assert [target["name"] for target in run["targets"]] == ["0", "1", "2", "3"]


def test_small_reads_reach_the_brick(glusterfs, user):
    for disk in glusterfs.disks.values():
        disk.configure(latency_us=50_000)
    # After a second the client looks the file up again, and would fetch a small one whole.
    options = ["--op=read", "--size=4k", "--rounds=6", "--interval=400ms"]
    out = user("probe", glusterfs.path, "--out=s.csv", *options)["out"]
    assert pd.read_csv(user.home / out, comment="#").seconds.min() >= 0.05


def test_check_waits_for_the_bricks(hosts, glusterfs, user):
    for disk in glusterfs.disks.values():
        disk.configure(latency_us=20_000)
    answers = user("check", glusterfs.path, "--size=4k", "--slowest-of=4", "--duration=4s")["answers"]
    assert [answer["op"] for answer in answers] == ["write", "read"]
    assert all(answer["quantiles"]["0.5"]["value"] >= 0.02 for answer in answers)
    assert hosts.run("ls", "-A", glusterfs.path) == ""


def test_a_replay_waits_for_the_bricks(hosts, glusterfs, user):
    (user.home / "input").write_bytes(bytes(5 * 4096))
    job = ["dd", "if=input", "of=copy", "bs=4k", "oflag=dsync"]
    hosts.run(*LONGPOLE, "trace", "--out=job.trace", f"--only={user.home}", "--", *job, cwd=user.home)
    for disk in glusterfs.disks.values():
        disk.configure(latency_us=100_000)
    replay = user("replay", "job.trace", "--dir", glusterfs.path)
    assert (replay["bytes_read"], replay["bytes_written"]) == (5 * 4096, 5 * 4096)
    assert replay["seconds"] >= 5 * 0.1
    assert hosts.run("ls", "-A", glusterfs.path) == ""


def test_replicas_are_one_target():
    assert parse_path_info(REPLICATED) == [
        (("n1", "/b1/r"), ("n2", "/b2/r")),
        (("n3", "/b3/r"), ("n4", "/b4/r")),
    ]

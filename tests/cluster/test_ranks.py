"""What ranks on several hosts measure."""

import json
import re
import statistics
import sys
from collections import Counter, defaultdict
from itertools import groupby, product

import pytest
from longpole._inputs import read_samples

HOST_OF = {"0": "n1", "1": "n1", "2": "n2", "3": "n2"}


def by_round(rows):
    return [list(group) for _, group in groupby(rows, key=lambda row: row["round"])]


def test_all_ranks_make_each_round_together_despite_their_clocks(
    probed, mpi, slowfs, shared_path, out, rows, header
):
    fs = slowfs(shared_path / "fs", latency_us=50_000)
    answer = probed(fs.path, mpi.launcher(), "--rounds", 7)
    rounds = by_round(rows(out))
    assert (answer["n"], answer["stopped"], answer["warnings"]) == (28, "rounds", [])
    assert [{row["rank"]: row["host"] for row in group} for group in rounds] == [HOST_OF] * 7
    assert all(float(row["seconds"]) >= 0.05 for row in rows(out))
    # The hosts' clocks are 1,000 s apart.
    starts = [[float(row["start"]) for row in group] for group in rounds]
    assert statistics.median(max(group) - min(group) for group in starts) < 0.05
    assert (header(out)["ranks"], header(out)["hosts"]) == ("4", "2")
    assert ("Open MPI" in header(out)["mpi"]) == ("openmpi" in mpi.compiler)
    assert not any(fs.path.iterdir())


def test_no_message_is_lost_over_libfabric(hosts, command, mpich, shared_path):
    argv = command(shared_path, mpich.launcher(), "--rounds", 20, "--json")
    assert json.loads(hosts.run("env", "MPIR_CVAR_CH4_NETMOD=ofi", *argv))["n"] == 80


def test_lower_levels_take_every_rank_and_bring_every_host_to_every_target(
    probed, mpich, shared_path, out, rows
):
    targets = [f"t{number}" for number in range(4)]
    for target in targets:
        (shared_path / target).mkdir()
    arguments = ["--op", "write,read", "--concurrency", "1..4", *(f"--target={name}" for name in targets)]
    probed(shared_path, mpich.launcher(), "--rounds", 8, *arguments)
    for op, level in product(["write", "read"], [1, 2, 4]):
        made = [row for row in rows(out) if (row["op"], row["concurrency"]) == (op, str(level))]
        assert Counter(row["rank"] for row in made) == dict.fromkeys(HOST_OF, 2 * level)
        pairs = Counter((row["host"], row["target"]) for row in made)
        assert pairs == dict.fromkeys(product(["n1", "n2"], targets), level)
    assert not list(shared_path.glob("*/*"))


@pytest.fixture
def spy(needs, tmp_path):
    """Words that follow a launcher, and a function that gives the hosts of each call on each file."""
    needs("strace")
    script = tmp_path / "spy"
    strace = "strace -ff -y -s0 --seccomp-bpf -e trace=%file,pread64,pwrite64"
    script.write_text(f'#!/bin/sh\nexec {strace} -o "{tmp_path}/calls.$(hostname)" "$@"\n')
    script.chmod(0o755)

    def seen():
        hosts = defaultdict(lambda: defaultdict(set))
        for log in tmp_path.glob("calls.*"):
            for line in log.read_text().splitlines():
                if found := re.match(r"(\w+)\(.*?(/[^<>\"]*/data[-\d]+\.longpole)[\">]", line):
                    call = "create" if "O_CREAT" in line else found[1]
                    hosts[found[2]][call].add(log.name.split(".")[1])
        return hosts

    return [str(script)], seen


@pytest.mark.parametrize("targets", [[], ["--target=a", "--target=b"]])
def test_no_host_reads_or_looks_up_what_it_made(probed, mpich, spy, shared_path, out, header, targets):
    (shared_path / "a").mkdir()
    (shared_path / "b").mkdir()
    words, seen = spy
    launcher = [*mpich.launcher(["n1", "n2", "n3"], 1), *words]
    probed(
        shared_path,
        launcher,
        "--op",
        "read,stat,open,remove",
        "--concurrency",
        "1,3",
        "--rounds",
        6,
        *targets,
    )
    files = seen().values()
    assert sum("pread64" in calls for calls in files) >= 3 and len(files) >= 3 + 3 * 24
    for calls in files:
        assert len(calls["create"]) == 1
        assert not calls["create"] & (calls["pread64"] | calls["statx"] | calls["openat"])
    assert header(out)["reads_from"] == "other host"


def test_a_shared_file_has_a_region_for_each_rank(probed, mpich, spy, shared_path, out, rows, header):
    words, seen = spy
    probed(shared_path, [*mpich.launcher(), *words], "--shared-file", "--rounds", 2)
    [calls] = seen().values()
    assert calls["pwrite64"] == {"n1", "n2"}
    assert [int(row["offset"]) for row in rows(out)] == [0, 4096, 8192, 12288] * 2
    assert header(out)["sharing"] == "shared"


@pytest.mark.parametrize("files", ["kept", "fresh", "open"])
def test_mpiio_runs_independently_and_collectively_beside_posix(
    probed, mpi, slowfs, shared_path, out, rows, header, files
):
    fs, apis = slowfs(shared_path / "fs", latency_us=2000), ["posix", "mpiio", "mpiio-collective"]
    arguments = ["--api", ",".join(apis), "--op", "write,read", "--concurrency", "1,3,4", "--files", files]
    probed(fs.path, mpi.launcher(), "--rounds", 2, *arguments)
    made = Counter((row["api"], row["op"], row["error"]) for row in rows(out))
    assert made == dict.fromkeys(product(apis, ["write", "read"], [""]), 16)
    for group in by_round(rows(out)):
        assert max(float(row["seconds"]) for row in group) >= 0.002
        assert all((float(row["open_seconds"]) == 0) == (files == "open") for row in group)
        assert all((float(row["sync_seconds"]) > 0) == (row["op"] == "write") for row in group)
    assert (header(out)["sharing"], header(out)["bypass"]) == ("shared", "fsync")
    assert not any(fs.path.iterdir())


def test_hints_reach_the_library_and_unknown_ones_are_reported(probed, mpich, spy, shared_path, header, out):
    words, seen = spy
    hints = ["--hint", "romio_cb_write=enable", "--hint", "cb_nodes=1", "--hint", "no_such_hint=1"]
    arguments = ["--api", "mpiio-collective", "--files", "fresh", "--rounds", 1, *hints]
    [warning] = probed(shared_path, [*mpich.launcher(), *words], *arguments)["warnings"][-1:]
    [calls] = seen().values()
    assert len(calls["pwrite64"]) == 1  # One aggregator writes for both hosts.
    assert warning["code"] == "hints_ignored" and warning["message"].endswith(": no_such_hint.")
    assert header(out)["hints"] == "cb_nodes=1 no_such_hint=1 romio_cb_write=enable"


def test_shared_and_private_files_are_never_pooled(probed, openmpi, shared_path, out, tmp_path):
    probed(shared_path, openmpi.launcher(), "--api", "mpiio", "--rounds", 2)
    private = out.rename(tmp_path / "private.csv")
    probed(shared_path, openmpi.launcher(), "--api", "mpiio", "--rounds", 2, "--shared-file")
    assert "sharing" in read_samples([private, out]).kinds


def test_a_distributed_file_system_is_probed_with_split_requests(probed, openmpi, moosefs, out, rows):
    targets = [f"--target={name}" for name in moosefs.disks]
    arguments = [
        "--op",
        "write,read",
        "--size",
        "64k",
        "--stripe-count",
        "2",
        "--rounds",
        2,
        "--back-to-back",
    ]
    answer = probed(moosefs.path, openmpi.launcher(), *arguments, *targets)
    assert [step["n"] for step in answer["steps"]] == [8] * 4
    assert Counter(row["target"] for row in rows(out)) == {"*": 32, **dict.fromkeys(moosefs.disks, 16)}


def test_the_budgets_hold_across_ranks(probed, mpich, shared_path, out):
    answer = probed(
        shared_path, mpich.launcher(), "--op", "write,read", "--max-bytes", "1MiB", "--back-to-back"
    )
    assert answer["stopped"] == "max_bytes" and 2**20 - 4 * 4096 < answer["bytes_moved"] <= 2**20
    out.unlink()
    assert probed(shared_path, mpich.launcher(), "--duration", "300ms")["stopped"] == "duration"


def test_samples_are_saved_where_only_the_head_can_see(hosts, command, mpich, shared_path):
    hosts.run(*command(shared_path, mpich.launcher(), "--rounds", 3, "--out", "/dev/shm/head.csv.gz"))
    assert hosts.run("zgrep", "-c", ",write,4096,", "/dev/shm/head.csv.gz") == "12\n"


def test_a_plan_longer_than_a_pipe_reaches_every_rank(probed, mpi, shared_path):
    targets = [f"{number:0200}" for number in range(300)]
    for target in targets:
        (shared_path / target).mkdir()
    assert (
        probed(shared_path, mpi.launcher(), "--rounds", 1, *(f"--target={name}" for name in targets))["n"]
        == 4
    )


def test_a_cycle_can_be_made_from_the_number_of_ranks(hosts, mpich, shared_path, out):
    script = f"""
from longpole._features.probe.run import run_cycle
from longpole._features.probe.options import ParsedOptions, Step
options = ParsedOptions(rounds=2, launcher={mpich.launcher(ranks_per_host=3)})
cycle = lambda ranks: [Step("write", 4096, 1), Step("write", 4096, ranks)]
print([step.n for step in run_cycle("{shared_path}", cycle, "{out}", options).steps])"""
    assert json.loads(hosts.run(sys.executable, "-c", script)) == [2, 12]


@pytest.mark.parametrize(
    "command",
    ["check --concurrency 2 --max-bytes 8MiB --duration 5m", "probe --op read --files open --rounds 40"],
)
def test_no_read_is_answered_by_the_clients_own_cache(hosts, moosefs, out, rows, command):
    for disk in moosefs.disks.values():
        disk.configure(latency_us=10_000)
    # A server keeps the last 64 KiB of a file that it has read.
    hosts.run(sys.executable, "-m", "longpole", *command.split(), moosefs.path, "--out", out, "--size=128k")
    reads = [float(row["seconds"]) for row in rows(out) if row["op"] == "read"]
    assert len(reads) > 10 and min(reads) > 0.010

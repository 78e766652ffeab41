"""A trace that lacks enough to change an answer gives none. Any other does."""

import re
import shlex
import subprocess
import sys

import longpole
import pytest

KINDS = {"static": ["-static"], "raw calls": [], "Go": ["-DAS_GO"]}


def refusal(command, *arguments):
    with pytest.raises(longpole.InputError, match="could change an answer by a tenth") as refused:
        command(*arguments)
    return str(refused.value)


@pytest.mark.parametrize("starter", [[], ["sh", "-c", '"$@"; true', "sh"]])
@pytest.mark.parametrize("kind", KINDS)
def test_unseen_writes_are_counted_and_refused(traced, program, tmp_path, kind, starter):
    trace = traced(*starter, program("bypassing", *KINDS[kind]), "write", 12800, gaps=None)
    (warning,) = (one for one in longpole.show(trace.path).warnings if "refuse this trace" in one.message)
    assert "bypassing" in warning.message
    assert 49.5 < float(re.search(r"counted ([\d.]+) MiB", warning.message)[1]) <= 50
    assert warning.advice in refusal(longpole.replay, trace.path, tmp_path)


def test_the_advised_command_sees_it(traced, program, tmp_path):
    trace = traced(program("bypassing", "-DAS_GO"), "write", 2560, gaps=["unseen_transfers"])
    (samples := tmp_path / "samples.csv").write_text("seconds\n" + "0.001\n" * 1000)
    said = refusal(longpole.diagnose, trace.path)
    assert refusal(longpole.forecast, trace.path, samples) == said
    subprocess.run(shlex.split(said[said.index("strace -f") :]), check=True)
    assert longpole.replay("calls.txt", tmp_path).bytes_written == 10 << 20


@pytest.mark.parametrize("kind", ["static", "Go"])
def test_unseen_metadata_calls_are_refused(traced, program, tmp_path, kind):
    trace = traced(program("bypassing", *KINDS[kind]), "look", 200_000, gaps=None)
    assert "strace" in refusal(longpole.replay, trace.path, tmp_path)


@pytest.mark.parametrize("kind", ["static", "Go"])
def test_a_small_helper_is_only_named(traced, program, tmp_path, kind):
    script = "$0 write 2; head -c 20M /dev/zero > big; for i in $(seq 1000); do test -e big; done"
    trace = traced("sh", "-c", script, program("bypassing", *KINDS[kind]), gaps=None)
    assert len(trace.gaps) == 1
    assert longpole.replay(trace.path, tmp_path).bytes_written == 20 << 20


@pytest.mark.parametrize(
    "script",
    [
        "head -c 30M /dev/zero | cat | wc -c",
        "seq 300000 > a; cp a b; sort b | tail -1; dd if=a of=/dev/null bs=100",
        'awk \'BEGIN { while (("seq 400000" | getline) > 0) print > "a" }\'',
        "yes > /dev/null & sleep 0.1; kill -9 $!; wait",
        f"{sys.executable} -ISc 'import os; [os.eventfd_write(os.eventfd(0), 1) for _ in range(500)]'",
    ],
)
def test_ordinary_programs_agree_with_the_kernel(traced, script):
    traced("sh", "-c", script, gaps=[])


def test_calls_that_libuv_makes_by_number_are_seen(traced, program):
    trace = traced(program("by_number"))
    assert trace.moved("read") == {"from": 3000} and trace.moved("write") == {"from": 3000, "to": 3000}
    assert [stat.size for stat in trace.find("stat", file="to")] == [3000]


def test_ranks_that_cannot_report_are_refused(traced_on_hosts, openmpi, program, tmp_path):
    trace = traced_on_hosts(*openmpi.launcher(), program("bypassing", "-DAS_GO"), "write", "9", gaps=None)
    assert "strace" in refusal(longpole.replay, trace.path, tmp_path)

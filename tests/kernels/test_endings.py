"""However a run ends, it has a cause, its output is kept, and nothing of it is left."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest
from kernels.entries import cause, output, values
from longpole._features.kernels.benchmarks import lammps
from longpole._features.kernels.request import Custom, Request

EXECUTE = """
import sys, msgspec
from longpole._features.kernels.request import Request
from longpole._features.kernels.execution import execute
print(execute(msgspec.json.decode(sys.argv[1], type=Request)).run.cause)
"""


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def started(**request):
    argv = [sys.executable, "-c", EXECUTE, msgspec.json.encode(Request(**request))]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, text=True)


def test_a_failure_quotes_the_program(script):
    entry = script("echo partial; echo starting >&2; echo 'Error: no licence' >&2; exit 3")
    assert cause(entry) == "sh ended with exit code 3: Error: no licence"
    assert output(entry).split() == ["partial", "starting", "Error:", "no", "licence"]


def test_a_crash_names_its_signal(script):
    assert cause(script("ulimit -c 0; kill -SEGV $$")).startswith("sh was ended by SIGSEGV")


def test_the_time_limit_ends_even_a_program_that_ignores_sigterm(script):
    entry = script("trap '' TERM; echo $$; touch file; exec sleep 600", time_limit=2)
    assert cause(entry) == "Stopped at its time limit of 2.00 s."
    wait_until(lambda: has_ended(int(output(entry).split()[0])))


def test_a_process_left_in_the_background_is_ended(script):
    entry = script("sleep 600 & echo $!")
    assert values(entry)["wall_time"] < 300
    wait_until(lambda: has_ended(int(output(entry))))


def test_a_program_that_outgrows_its_budget_is_stopped(script):
    entry = script("head -c 2000000 /dev/urandom >big; sleep 600", max_bytes=2**20)
    assert cause(entry).endswith("more than its budget of 1 MiB.")


def test_a_flood_of_output_is_stopped(script):
    entry = script("yes " + "y" * 1000)
    assert "printed 16 MiB" in cause(entry) and len(output(entry)) < 17 * 2**20


def test_a_known_size_is_refused_before_it_is_written(run, needs):
    needs("fio")
    assert cause(run("fio", max_bytes=2**20)) == "It would write 8 MiB, and --max-bytes is 1 MiB."
    assert "half of the free space" in cause(run("fio", parameters={"size": "1000TiB"}))


def test_clean_up_follows_no_link_and_removes_read_only_folders(script, work):
    assert values(script("ln -s .. up; mkdir -p a/b; touch a/b/c; chmod 500 a/b"))
    assert os.listdir(work) == ["precious"]  # noqa: PTH208


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda n: n.name)
def test_nothing_outlives_a_signal(work, number):
    custom = Custom(command=("sh", "-c", "echo $$ >part; mv part pid; exec sleep 600"))
    with started(kernel="ours", custom=custom, directory=str(work)) as process:
        wait_until(lambda: any(work.glob("*/pid")))
        pid = int(next(work.glob("*/pid")).read_text())
        process.send_signal(number)
        assert process.stdout.read() == ("" if number == signal.SIGKILL else f"Stopped by {number.name}.\n")
    wait_until(lambda: has_ended(pid) and not any(work.glob("longpole*")))


def test_an_interrupted_probe_is_a_failed_run(work):
    with started(kernel="metadata", directory=str(work), parameters={"rounds": 10**8}) as process:
        wait_until(lambda: any(work.glob("longpole*")))
        process.terminate()
        assert "by SIGTERM" in process.stdout.read()


def test_what_the_node_lacks_is_a_failed_run_in_the_right_series(run, script, monkeypatch):
    assert "/no/such/place" in cause(script("true", directory="/no/such/place"))
    assert "Is its module loaded?" in cause(script("true", {"mpi": True}, launcher="no-such-launcher"))
    assert "--scheduler slurm" in cause(script("true", {"mpi": True}, nodes=2))
    monkeypatch.setenv("PATH", "/no/such/place")
    entry = run("hpcc", ranks=4)
    assert "found no hpcc" in cause(entry) and entry.run.subject.ranks == 4


def test_a_variable_in_the_directory_is_looked_up_but_names_no_series(script, work, monkeypatch):
    monkeypatch.setenv("JOB_SCRATCH", str(work))
    entry = script("pwd", {"storage": True}, directory="$JOB_SCRATCH")
    assert Path(output(entry)).parent == work and entry.run.subject.file_system == "$JOB_SCRATCH"


def test_a_hung_file_system_is_a_failed_run(script, slowfs):
    storage = slowfs()
    storage.configure(hang=True)
    assert "did not answer within 5 s" in cause(
        script("true", directory=str(storage.path / "a"), time_limit=1)
    )


def test_a_full_quota_fails_fio(run, slowfs, needs):
    needs("fio")
    storage = slowfs(quota_bytes=2**21)
    assert "quota" in cause(run("fio", directory=str(storage.path)))
    assert not any(storage.path.iterdir())


def test_an_abort_quotes_the_program_and_not_its_launcher(run, needs, monkeypatch):
    needs("lmp", "mpirun")
    monkeypatch.setattr(lammps, "_INPUT", "no_such_command")
    assert "exit code 1: ERROR: Unknown command: no_such_command" in cause(run("lammps", ranks=2))

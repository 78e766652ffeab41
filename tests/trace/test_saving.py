"""Neither the old trace nor the new records are lost when saving fails."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import longpole
import pytest

LONGPOLE = [sys.executable, "-m", "longpole"]


@pytest.fixture
def spool(tmp_path):
    (path := tmp_path / "my spool").mkdir()
    return path


def advised(errors):
    program, *arguments = shlex.split(errors.splitlines()[-1])
    assert program == "longpole"
    return arguments


def head_of(tracer):
    children = Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split()
    return next(
        int(pid) for pid in children if b"longpole-worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
    )


def test_a_full_disk_keeps_the_old_trace_and_the_new_records(cli, small_disk, spool):
    out = small_disk / "t"
    longpole.trace(["true"], out)
    script = f"cat /dev/zero > {small_disk}/fill; exit 4"
    done = cli("trace", "--out", out, "--force", "--anonymise", "--spool", spool, "sh", "-c", script, code=1)
    assert "No space left" in done.stderr
    assert sorted(path.name for path in out.iterdir()) == ["host-0.events", "trace.json"]
    assert longpole.show(out).command == ("true",)

    assert "No space left" in cli(*advised(done.stderr), code=1).stderr
    (small_disk / "fill").unlink()
    cli(*advised(done.stderr))
    saved = longpole.show(out)
    assert (saved.exit_code, saved.command) == (4, ())
    assert saved.bytes_written > 2**20 and not any(spool.iterdir())


@pytest.mark.parametrize("also_the_worker", [False, True])
def test_sigkill_leaves_records_that_can_be_finished(tmp_path, spool, wait_until, also_the_worker):
    out = tmp_path / "t"
    longpole.trace(["true"], out)
    script = "echo abc > file; echo $$; read line; echo de >> file"
    argv = [*LONGPOLE, "trace", "--out", out, "--force", "--spool", spool, "sh", "-c", script]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(argv, cwd=tmp_path, text=True, **pipes) as tracer:
        program = Path("/proc", tracer.stdout.readline().strip(), "cwd")
        (left,) = spool.iterdir()
        if also_the_worker:
            os.kill(head_of(tracer), signal.SIGKILL)
        tracer.kill()
        with pytest.raises(longpole.LongpoleError, match="still running"):
            longpole.finish_trace(left, out, force=True)
        errors = tracer.communicate("\n")[1]
    wait_until(lambda: not program.exists())
    assert longpole.show(out).command == ("true",)
    assert also_the_worker or advised(errors) == [
        "trace",
        "--finish",
        str(left),
        "--out",
        str(out),
        "--force",
    ]

    saved = longpole.finish_trace(left, out, force=True)
    assert (saved.bytes_written, saved.exit_code) == (7, None)
    assert {warning.code for warning in saved.warnings} - {"unexplained_waiting"} == {"unknown_ending"}
    assert not any(spool.iterdir())


def test_ctrl_c_while_it_packs_keeps_the_records(cli, tmp_path, spool, wait_until):
    """A pipe among the logs holds the packer up for as long as the test needs."""
    script = 'for log in "$LONGPOLE_TRACE_SPOOL"*/*.raw; do :; done; mkfifo "${log%/*}/1-1-${log##*-}"'
    argv = ["env", "--default-signal", *LONGPOLE, "trace", "--out", "t", "--spool", spool, "sh", "-c", script]
    with subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as tracer:
        wait_until(lambda: list(tmp_path.glob("t/.*/host-0.events")))
        tracer.send_signal(signal.SIGINT)
        errors = tracer.communicate(timeout=60)[1]
    assert tracer.returncode == 1 and not (tmp_path / "t").exists()
    next(spool.glob("*/1-1-*")).unlink()
    cli(*advised(errors))
    assert longpole.show(tmp_path / "t").exit_code == 0


def test_a_trace_that_another_run_saved_meanwhile_stays(cli, tmp_path, spool):
    longpole.trace(["true"], tmp_path / "other")
    assert "meanwhile" in cli("trace", "--out", "t", "--spool", spool, "mv", "other", "t", code=1).stderr
    assert longpole.show(tmp_path / "t").command == ("true",)


def test_a_folder_that_is_no_spool_is_left_alone(cli, spool):
    assert "is no spool" in cli("trace", "--finish", spool, "--out", "t", code=2).stderr
    (spool / "journal").write_text("Monday: rain")
    assert "not the spool" in cli("trace", "--finish", spool, "--out", "t", code=1).stderr
    assert (spool / "journal").read_text() == "Monday: rain"


def test_every_host_keeps_its_records(hosts, openmpi, program, shared_path, read_trace):
    """The job puts a file where the trace was to go."""
    (spool := shared_path / "spool").mkdir()
    job = shlex.join([*openmpi.launcher(["n1", "n2"]), str(program("ring", compiler=openmpi.compiler))])
    trace = [*LONGPOLE, "trace", "--spool", spool, "--out"]
    failed = hosts.attempt(*trace, "blocked", "sh", "-c", f"{job} && touch blocked", cwd=shared_path)
    left = advised(failed.stderr)[2]
    (second,) = spool.glob("*-n2")

    second.rename(shared_path / "elsewhere")
    hosts.run(*trace, "trace", "--finish", left, cwd=shared_path)
    assert read_trace(shared_path / "trace").gaps["lost_hosts"] == ["n2"]

    (shared_path / "elsewhere").rename(second)
    hosts.run(*trace, "trace", "--finish", left, "--force", cwd=shared_path)
    whole = read_trace(shared_path / "trace")
    assert not whole.gaps and whole.writers("file") == ["rank0", "rank1", "rank2", "rank3"]
    assert not any(spool.iterdir())

    hosts.run(*trace, "again", "sh", "-c", job, cwd=shared_path)
    assert not any(spool.iterdir())

"""The supervisor of child processes."""

import os
import signal
import subprocess
from contextlib import closing, suppress

import pytest
from longpole._process.child import Child, run


def test_large_input_and_output_do_not_wait_for_each_other():
    data = os.urandom(2**21)
    assert run(["cat"], 60, stdin=data).stdout == data


def test_the_time_limit_holds_for_a_child_that_never_reads_its_input():
    with pytest.raises(TimeoutError):
        run(["sleep", "600"], 0.1, stdin=bytes(2**21))


def test_what_a_child_leaves_running_is_not_awaited():
    done = run(["sh", "-c", "sleep 600 & echo $!; exit 3"], 60)
    with suppress(ProcessLookupError):
        os.kill(int(done.stdout), signal.SIGKILL)
    assert done.process.returncode == 3


def test_a_child_that_ignores_sigterm_is_killed():
    with closing(Child(["sh", "-c", "trap '' TERM; echo; exec sleep 600"], start_new_session=True)) as child:
        child.wait(60, lambda: child.stdout)
        child.terminate(0.1)
        assert child.wait(60) and child.process.returncode == -signal.SIGKILL


def test_output_is_kept_only_up_to_its_limit():
    done = run(["head", "-c", "8M", "/dev/zero"], 60, most_output=2**20, stderr=subprocess.DEVNULL)
    assert 2**20 < len(done.stdout) < 2**21

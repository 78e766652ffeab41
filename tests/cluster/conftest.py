import json
import os
import shlex
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from probe.sample_files import header, out, rows  # noqa: F401


@pytest.fixture
def command(out):  # noqa: F811
    """The command line of a probe. A launcher is a list of words."""

    def build(directory, launcher, *arguments):
        argv = [sys.executable, "-m", "longpole", "probe", directory, "--out", out, "--size", "4k"]
        return [*argv, *(["--launcher", shlex.join(launcher)] if launcher else []), *arguments]

    return build


@pytest.fixture
def probed(hosts, command):
    """Runs a probe from the head, and returns its JSON."""
    return lambda *arguments: json.loads(hosts.run(*command(*arguments), "--json"))


@pytest.fixture
def refusal(hosts):
    """The message of a command that must fail."""

    def run(*argv, code=2):
        done = hosts.attempt(*argv)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return " ".join(done.stderr.split())

    return run


def processes_below(*roots):
    """Each process's arguments, by its id."""
    pids, found = list(roots), {}
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            found[pid] = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids += map(int, children.read_text().split())
    return found


class Running:
    def __init__(self, process, processes):
        self.process = process
        self.processes = processes
        """All that the probe has started, on any host."""

    def kill(self, matches):
        """Kills the last of its processes whose arguments match."""
        os.kill([pid for pid, argv in self.processes.items() if matches(argv)][-1], signal.SIGKILL)

    def message(self):
        _, errors = self.process.communicate(timeout=90)
        assert self.process.returncode == 1 and "Traceback" not in errors, errors
        return " ".join(errors.split())


@pytest.fixture
def running(hosts, command, out, rows):  # noqa: F811
    """Starts a long probe, and returns once it has saved a sample."""
    with ExitStack() as started:

        def start(*arguments):
            before = processes_below(hosts.sandbox.pid)
            process = started.enter_context(hosts.popen(*command(*arguments), "--duration", "2m"))
            hosts.wait_until(lambda: process.poll() or (out.exists() and rows(out)), "the first sample")
            assert process.poll() is None, process.communicate()
            # A launcher's daemons leave their parents, and pass to the test bed's first process.
            after = processes_below(process.pid, hosts.sandbox.pid)
            return Running(process, {pid: argv for pid, argv in after.items() if pid not in before})

        yield start

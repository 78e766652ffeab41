"""Five hosts on a switch that has no link to the machine's own network.

Each has its own name, address, /dev/shm and monotonic clock. All see the machine's files.
"""

import json
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.sandbox import Sandbox
from testbed.system import SEARCH_PATH, Argument, Failure, output_of, run, wait_until

HEAD = "n0"
NODES = ("n1", "n2", "n3", "n4")
SWITCH = "switch"
"""The sandbox's own namespaces. They hold the bridge, and what is mounted there appears on every host."""
SUBNET = "10.77.0.0/24"
ADDRESSES = {name: f"10.77.0.{10 + number}" for number, name in enumerate((HEAD, *NODES))}
CLOCK_STEP_SECONDS = 1000
JOIN_HOST = ("--net", "--uts", "--ipc", "--mount", "--time")

BOOT = """
set -e
echo {name} > /proc/sys/kernel/hostname
mount -t tmpfs shm /dev/shm
mount -t sysfs sys /sys
mount --bind {folder}/hosts /etc/hosts
mount --bind {folder}/nsswitch.conf /etc/nsswitch.conf
ip link add eth0 type veth peer name {name} netns 1
ip address add {address}/24 dev eth0
ip link set eth0 up
ip link set lo up
echo $$ > {folder}/{name}.new
mv {folder}/{name}.new {folder}/{name}.pid
exec sleep infinity
"""

# Like ssh, it passes on neither the environment nor the working directory.
REMOTE_SHELL = """#!/bin/sh
read -r pid < "{folder}/$1.pid" || exit 255
shift
exec nsenter --target "$pid" {join} env -i HOME=/ PATH={path} sh -c "$*"
"""


@dataclass(frozen=True)
class Hosts:
    sandbox: Sandbox

    def folder(self, name: str) -> Path:
        """A folder that all hosts and the machine share, with whatever the machine mounts below it."""
        self._init_pid()  # a stopped test bed must not grow files again
        path = self.sandbox.directory / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    @property
    def remote_shell(self) -> Path:
        """The hosts' stand-in for ssh: `rsh HOST COMMAND`."""
        return self.folder("hosts") / "rsh"

    def argv(self, *command: Argument, host: str = HEAD, cwd: Path | None = None) -> list[str]:
        """The command line that runs `command` on a host. Signal it through its process group."""
        # nsenter stays between us and the command. It must outlive a signal to report the exit code.
        argv: list[Argument] = ["env", "--ignore-signal=INT,TERM", "nsenter", "--target", self._init_pid()]
        argv += ["--pid", "--net", "--mount"]
        if host != SWITCH:
            argv += ["nsenter", "--target", self._pid(host), *JOIN_HOST]
        argv += ["env", "--default-signal=INT,TERM", f"--chdir={(cwd or Path.cwd()).absolute()}"]
        argv += [f"{name}={value}" for name, value in self._environment().items()]
        return [str(argument) for argument in (*argv, *command)]

    @contextmanager
    def popen(
        self, *command: Argument, host: str = HEAD, cwd: Path | None = None
    ) -> Iterator[subprocess.Popen[str]]:
        """Starts the command in a process group of its own, and kills the group after the block."""
        pipes: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        argv = self.argv(*command, host=host, cwd=cwd)
        with subprocess.Popen(argv, text=True, start_new_session=True, **pipes) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def attempt(
        self, *command: Argument, host: str = HEAD, cwd: Path | None = None, timeout: float = 120
    ) -> subprocess.CompletedProcess[str]:
        """Runs the command to its end, whatever its exit code."""
        with self.popen(*command, host=host, cwd=cwd) as process:
            output, errors = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(
            [str(part) for part in command], process.returncode, output, errors
        )

    def run(self, *command: Argument, host: str = HEAD, cwd: Path | None = None, timeout: float = 120) -> str:
        """Returns the command's output, or raises Failure with all that it said."""
        return output_of(self.attempt(*command, host=host, cwd=cwd, timeout=timeout))

    def start_daemon(self, name: str, *command: Argument, host: str = HEAD) -> None:
        """Leaves the command running until the test bed stops, with its output in logs/NAME.log."""
        with (self.folder("logs") / f"{name}.log").open("w") as log:
            argv = self.argv("setsid", "--fork", *command, host=host, cwd=Path("/"))
            subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """On failure, quotes the daemons' logs, which vanish with the test bed."""
        try:
            wait_until(condition, what)
        except Failure as failure:
            logs = sorted(self.folder("logs").iterdir())
            raise Failure(f"{failure}\n{run('tail', '--verbose', *logs)}") from None

    def wait_for_port(self, port: int, host: str = HEAD) -> None:
        listening = ("ss", "-Hltn", f"sport = {port}")
        self.wait_until(lambda: self.run(*listening, host=host), f"a server on {host}:{port}")

    def wait_for_mount(self, path: Path, host: str) -> None:
        self.wait_until(lambda: self.attempt("findmnt", path, host=host).stdout, f"{path} on {host}")

    def export(self, **variables: Argument) -> None:
        """Sets environment variables for all later commands."""
        environment = self._environment() | {name: str(value) for name, value in variables.items()}
        (self.folder("hosts") / "environment.json").write_text(json.dumps(environment))

    def seen_from(self, host: str, path: Path) -> Path:
        """A name by which this process reaches what `path` is on a host, such as a file in MooseFS."""
        return Path(f"/proc/{self._init_pid()}/root/proc/{self._pid(host)}/root", *path.parts[1:])

    @contextmanager
    def unplugged(self, host: str) -> Iterator[None]:
        """Takes a host off the network for the block. Its processes run on."""
        self.run("ip", "link", "set", host, "down", host=SWITCH)
        try:
            yield
        finally:
            self.run("ip", "link", "set", host, "up", host=SWITCH)

    def _init_pid(self) -> int:
        if not (pid := self.sandbox.pid):
            raise Failure(f"the test bed {self.sandbox.name!r} is not up")
        return pid

    def _pid(self, host: str) -> int:
        if host not in ADDRESSES:
            raise Failure(f"there is no host {host!r}, only {', '.join(ADDRESSES)}")
        return int((self.folder("hosts") / f"{host}.pid").read_text())

    def _environment(self) -> dict[str, str]:
        path = self.folder("hosts") / "environment.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}


def start_hosts(sandbox: Sandbox) -> Hosts:
    hosts = Hosts(sandbox)
    folder = hosts.folder("hosts")
    names = {"localhost": "127.0.0.1", **ADDRESSES}
    (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in names.items()))
    (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    script = REMOTE_SHELL.format(folder=folder, join=" ".join(JOIN_HOST), path=shlex.quote(SEARCH_PATH))
    hosts.remote_shell.write_text(script)
    hosts.remote_shell.chmod(0o755)
    hosts.export(PATH=SEARCH_PATH)

    hosts.run("ip", "link", "add", "bridge0", "up", "type", "bridge", host=SWITCH)
    for number, (name, address) in enumerate(ADDRESSES.items()):
        offset = number * CLOCK_STEP_SECONDS
        unshare = ["unshare", *JOIN_HOST, "--propagation=slave", f"--monotonic={offset}", "--fork"]
        boot = BOOT.format(name=name, address=address, folder=folder)
        hosts.start_daemon(name, *unshare, "sh", "-c", boot, host=SWITCH)
        hosts.wait_until((folder / f"{name}.pid").exists, f"{name} to boot")
        hosts.run("ip", "link", "set", name, "master", "bridge0", "up", host=SWITCH)
    return hosts

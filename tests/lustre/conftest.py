"""These tests run on a real Lustre, in the directory that LONGPOLE_TEST_LUSTRE names.

They need no privilege, change no setting, and keep to a directory of their own, which they remove.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from longpole._features.probe.layouts import lustre
from longpole._features.probe.layouts.tools import Tools
from longpole._process.signals import StopSignal
from probe.sample_files import header, out, rows  # noqa: F401

VARIABLE = "LONGPOLE_TEST_LUSTRE"


def output_of(*argv):
    return subprocess.run(list(map(str, argv)), capture_output=True, text=True, check=True).stdout


@pytest.fixture
def lfs():
    return lambda *arguments: output_of("lfs", *arguments)


@pytest.fixture(autouse=True)
def own():
    if not os.environ.get(VARIABLE):
        pytest.skip(f"{VARIABLE} names no directory on Lustre")
    with tempfile.TemporaryDirectory(prefix="longpole-test-", dir=os.environ[VARIABLE]) as directory:
        yield Path(directory).resolve()


@pytest.fixture
def place(own, lfs):
    """A directory to probe, which must be left empty. Its layout is known, whatever the site's."""
    (own / "place").mkdir()
    lfs("setstripe", "-c", 1, "-S", "4M", own / "place")
    yield own / "place"
    assert not list((own / "place").iterdir())


@pytest.fixture
def usable(own, lfs):
    """The indices of the OSTs in the directory's pool."""
    pool = lfs("getstripe", "-d", "--pool", own).strip()
    listing = lfs("df", "--lazy", *(["--pool", pool] if pool else []), own)
    return [int(index) for index in re.findall(r"\[OST:(\d+)\][ f]*$", listing, re.MULTILINE)]


@pytest.fixture
def osts(usable):
    """Four of them: of eight, 0, 2, 4 and 6."""
    if len(usable) < 4:
        pytest.skip("there are fewer than four OSTs")
    return usable[:: len(usable) // 4][:4]


@pytest.fixture
def pool(own, lfs):
    """The name of the smallest pool that has two OSTs or more, and their indices."""
    pools = {
        name.partition(".")[2]: [
            int(index, 16) for index in re.findall(r"OST(\w{4})", lfs("pool_list", name))
        ]
        for name in lfs("pool_list", own).split("\n", 1)[1].split()
    }
    if not (names := [name for name in pools if len(pools[name]) > 1]):
        pytest.skip("there is no pool")
    name = min(names, key=lambda name: len(pools[name]))
    return name, sorted(pools[name])


@pytest.fixture
def parameter(own, lfs):
    """Reads one of Lustre's, or skips the test. `{}` names this mount, and `{fs}` its file system."""
    mount = lfs("getname", own).split()[0]

    def read(name):
        name = name.format(mount, fs=mount.rpartition("-")[0])
        with suppress(subprocess.CalledProcessError):
            return output_of("lctl", "get_param", "-n", name).strip()
        pytest.skip(f"{name} cannot be read here")

    return read


@contextmanager
def worker_paused():
    """Or on a slow system the run ends, and removes its files, while they are being listed."""
    children = Path("/proc/thread-self/children").read_text().split()
    for child in children:
        os.kill(int(child), signal.SIGSTOP)
    try:
        yield
    finally:
        for child in children:
            os.kill(int(child), signal.SIGCONT)


class Witness:
    """As a run's `progress`, it links to the run's files, so that they can be examined afterwards."""

    def __init__(self, place, folder):
        self.place, self.folder, self.seen, self.next_look = place, folder, set(), 0

    def __call__(self, _progress):
        if time.monotonic() > self.next_look:  # The worker must get to run in between.
            self._link_new_files()
            self.next_look = time.monotonic() + 0.2

    @worker_paused()
    def _link_new_files(self):
        for directory, _, names in os.walk(self.place):
            for file in {Path(directory, name) for name in names} - self.seen:
                self.seen.add(file)
                with suppress(FileExistsError, FileNotFoundError):
                    os.link(file, self.folder / f"{file.parent.name}:{file.name}")

    def layouts(self, pattern):
        """What `lfs getstripe` says of each file whose name matches, by that name and its folder's."""
        tools = Tools(300, StopSignal())
        return {file.name: lustre.read_file(tools, file) for file in sorted(self.folder.glob(f"*:{pattern}"))}

    def forget(self):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        self.seen.clear()


@pytest.fixture
def witness(own, place):
    (own / "links").mkdir()
    return Witness(place, own / "links")

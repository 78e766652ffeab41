"""Stand-ins for the file systems' own tools, written from their manuals and source."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from longpole._features.probe.layouts import lustre
from longpole._features.probe.layouts.tools import Tools
from longpole._process.signals import StopSignal
from probe.sample_files import header, out, rows  # noqa: F401

from testbed.system import compile_c


@pytest.fixture
def tools():
    return Tools(30, StopSignal())


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Puts a shell script on the PATH, from which any real tools are taken off."""
    folder = tmp_path_factory.mktemp("bin")
    real = ("lfs", "beegfs", "beegfs-ctl")
    others = [each for each in os.get_exec_path() if not any(Path(each, name).exists() for name in real)]
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), *others]))

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return install


@pytest.fixture
def place(tmp_path):
    """A directory to probe, which must be left empty."""
    (tmp_path / "place").mkdir()
    yield tmp_path / "place"
    assert not list((tmp_path / "place").iterdir())


class Site:
    """What the stand-in lfs knows. An OST's state is letters of `lfs df`, a percentage, inactive or dead."""

    def __init__(self, folder):
        self.file = folder / "site.json"
        self.sysfs = folder / "sysfs"
        self.configure()

    def show(self, device, **parameters):
        """As the client does in /sys/fs/lustre."""
        (self.sysfs / device).mkdir(parents=True, exist_ok=True)
        for name, value in parameters.items():
            (self.sysfs / device / name).write_text(f"{value}\n")

    def configure(self, **settings):
        usual = {"osts": dict.fromkeys(range(8), ""), "default": {"count": 2, "size": 2**22}}
        self.file.write_text(json.dumps(usual | settings))

    def calls(self, command):
        log = self.file.with_name("calls")
        calls = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [call[1:] for call in calls if call[0] == command]


@pytest.fixture
def site(install, tmp_path_factory, monkeypatch):
    site = Site(tmp_path_factory.mktemp("site"))
    monkeypatch.setenv("LONGPOLE_LAYOUTS", "lustre")
    monkeypatch.setenv("LFS_SITE", str(site.file))
    program = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("stand_in_lfs.py"))])
    monkeypatch.setattr(lustre, "SYSFS", site.sysfs)
    install("getent", "echo '10.0.0.3  oss3.example.org oss3'")
    install("lfs", f'exec {program} "$@"')
    return site


@pytest.fixture
def beegfs_8(install):
    """Its file wished for four targets and got three."""
    install(
        "beegfs",
        """test "$1 $2 $3 $4" = "entry info --retro --raw" -a -f "$5" || exit 1
cat <<END
Entry type: file
EntryID: 0-6789ABCD-1
Metadata node: meta_1 [ID: 1]
Stripe pattern details:
+ Type: RAID0
+ Chunksize: 1048576
+ Number of storage targets: desired: 4; actual: 3
+ Storage targets:
+ 101 @ storage_1 [ID: 1]
+ 202 @ storage_2 [ID: 2]
+ 7 @ <unknown>
END""",
    )


@pytest.fixture
def preload(tmp_path, monkeypatch):
    """Compiles a C file of this folder, and has the worker load it."""

    def preload(name, *flags):
        library = compile_c(
            tmp_path / "preloaded.so", "-shared", "-fPIC", *flags, Path(__file__).with_name(name)
        )
        monkeypatch.setenv("LD_PRELOAD", str(library))

    return preload

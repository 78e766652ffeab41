"""Follows the tutorial and the question pages as a reader would, and expects the output that they show."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pages import DOCS, ROOT, files_of, steps_of

DISK = {"latency_us": 4000, "jitter_us": 1000, "pareto_alpha": 2.5}
_NUMBER = r"(?:about |[-+±<])?\d(?:[\d,.]*\d)?(?:e-?\d+)?(?: ?(?:[nµm]?s|(?:[KMG]i)?B|[KM%×])(?!\w))?"
# Ids, paths, intervals and numbers differ from run to run. The words between them must not.
VARYING = re.compile(
    rf"\b[0-9a-f]{{16}}\b|(?<!\S)/\S+|(?<!\w)(?:{_NUMBER} to |at least |at most )?{_NUMBER}", re.ASCII
)


def shape(text):
    return VARYING.sub("#", " ".join(text.split()))


@pytest.fixture
def follow(tmp_path):
    """Runs a page's commands in order. At a comment, which asks the reader to act, it calls ``act``."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SCRATCH": str(tmp_path / "scratch"),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
    }

    def run(name, folder=tmp_path, act=None):
        for file, text in files_of(DOCS / name).items():
            (folder / file).write_text(text)
        steps = list(steps_of(DOCS / name))
        assert steps[-1].shown
        for step in steps:
            if step.command.startswith("#"):
                act()
            done = subprocess.run(
                ["bash", "-ec", step.command],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=300,
            )
            assert done.returncode == 0, f"{step.command}\n{done.stdout}"
            expected = ".*".join(re.escape(shape(part)) for part in step.shown.split("..."))
            assert re.search(expected, shape(done.stdout)), f"{step.command}\n{done.stdout}"

    return run


def test_every_question_is_followed_here():
    tests = Path(__file__).read_text()
    assert [page.name for page in DOCS.glob("questions/*") if f'"questions/{page.name}"' not in tests] == []


def test_the_tutorial(follow, slowfs):
    disk = slowfs(servers=4, latency_us=4000, jitter_us=1000)
    follow("tutorial.md", disk.path)
    assert (disk.path / "disk.html").is_file()


def test_modelling_the_tail(follow, slowfs, needs, tmp_path):
    needs("fio")
    slowfs(tmp_path / "scratch", **DISK)
    follow("questions/tail.md")


def test_the_slowest_of_n_and_the_layout(follow, slowfs, tmp_path):
    for target in ("t1", "t2", "t3", "t4"):
        slowfs(tmp_path / "scratch" / target, **DISK, megabytes_per_s=200)
    follow("questions/slowest.md")


def test_finding_the_straggler(follow, slowfs, tmp_path):
    for target, latency in {"t1": 8000, "t2": 8000, "t3": 24_000, "t4": 8000}.items():
        slowfs(tmp_path / "scratch" / target, latency_us=latency, jitter_us=1000)
    follow("questions/straggler.md")


def test_judging_a_patch_and_scheduling_kernels(follow, slowfs, needs, tmp_path):
    needs("fio")
    scratch = slowfs(tmp_path / "scratch", **DISK)
    follow("questions/regression.md", act=lambda: scratch.configure(latency_us=24_000))


def test_replaying_and_forecasting_lammps(follow, slowfs, needs, tmp_path):
    needs("lmp", "mpirun")
    slowfs(tmp_path / "scratch", **DISK)
    follow("questions/other-storage.md")
    follow("questions/forecast.md")


def test_diagnosing_a_slow_job(follow, slowfs, tmp_path):
    slowfs(tmp_path / "scratch", latency_us=5000)
    follow("questions/slow-job.md")


def test_keeping_a_training_loop_busy(follow, slowfs, tmp_path):
    if subprocess.run(
        ["/usr/bin/python3", "-c", "import importlib.metadata as m; m.version('torch')"]
    ).returncode:
        pytest.skip("Debian's python3-torch is not installed")
    slowfs(tmp_path / "scratch", latency_us=4000, cached=True)
    shutil.copy(ROOT / "benchmarks/programs/everyday/train.py", tmp_path)
    (images := tmp_path / "in/images").mkdir(parents=True)
    for number in range(256):
        np.save(images / f"{number}.npy", np.zeros((256, 256), np.uint8))
    follow("questions/gpus.md")

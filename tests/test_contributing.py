"""Follows the contributors' guide, in a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import longpole
from pages import BLOCK, DOCS, ROOT, files_of

GUIDE = DOCS / "internals/contributing.md"


def test_every_path_exists():
    paths = set(re.findall(r"`((?:_\w+|crates|preload|tests)/\S*)`", BLOCK.sub("", GUIDE.read_text())))
    missing = {path for path in paths if not (ROOT / ("python/longpole" * (path[0] == "_")) / path).exists()}
    assert len(paths) > 20 and missing == set(files_of(GUIDE))


def test_the_format_and_the_kernel_work(tmp_path):
    package = shutil.copytree(Path(longpole.__file__).parent, tmp_path / "longpole")
    for name, text in files_of(GUIDE).items():
        (package / name).write_text(text)
    with (package / "_features/kernels/benchmarks/__init__.py").open("a") as kernels:
        kernels.write("from .dd import Dd\nBENCHMARKS += (Dd(),)\n")

    def run(command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "LC_ALL": "C"}
        return subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment)

    run("dd if=/dev/zero of=zeros bs=1M count=1 2> dd.txt")
    tries = re.findall(r"Try it: `(longpole .*?)`", GUIDE.read_text())
    assert len(tries) == 2
    for command in tries:
        (result,) = json.loads(run(f"{sys.executable} -m {command} --json"))["runs"]
        assert (result["tool"], result["status"]) == ("dd", "ok")
        assert "bandwidth" in [metric["name"] for metric in result["metrics"]]

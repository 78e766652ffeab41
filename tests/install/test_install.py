"""Installs longpole in each way that a user can, outside the checkout, and runs its main job."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from testbed.system import CHECKOUT, run

BUILD_SECONDS = 1200
COMPILED = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target")


@pytest.fixture(scope="module")
def repository(tmp_path_factory, needs):
    """A git repository of the checkout as it is now, committed or not."""
    needs("git")
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    copy = tmp_path_factory.mktemp("source")
    names = run("git", "-C", CHECKOUT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT / name, copy / name)
    git = ["git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Copy")
    return copy


@pytest.fixture(scope="module")
def compiled_dependencies(tmp_path_factory):
    """What the checkout has compiled, dated tomorrow: cargo then compiles only if a source is missing."""
    target = tmp_path_factory.mktemp("target")
    if (COMPILED / "release").is_dir():
        run("cp", "-a", COMPILED / "release", target)
        run("find", target, "-exec", "touch", "-h", "-d", f"@{time.time() + 86400:.0f}", "{}", "+")
    yield target
    shutil.rmtree(target)


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch, compiled_dependencies):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("CARGO_TARGET_DIR", str(compiled_dependencies))
    monkeypatch.setenv("PIP_CONSTRAINT", (CHECKOUT / "requirements-dev.txt").as_uri())
    yield
    shutil.rmtree(tmp_path / "venv", ignore_errors=True)


def install(source):
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv"]
    run(*pip, "install", "--no-compile", source, timeout=BUILD_SECONDS)
    return Path("venv/bin/longpole").absolute()


def assert_check_works(longpole):
    directory = Path("measured")
    directory.mkdir()
    result = json.loads(
        run(longpole, "check", directory, "--duration", "2s", "--json", timeout=BUILD_SECONDS)
    )
    assert result["n"] > 0
    assert result["groups"]
    assert "<html" in Path(result["report"]).read_text()
    assert not list(directory.iterdir())
    traced = json.loads(run(longpole, "trace", "--out", "trace", "--json", "sh", "-c", "echo abc > file"))
    assert [file["bytes_written"] for file in traced["files"] if file["path"].endswith("/file")] == [4]


def test_the_checkout_s_script_installs_once_and_runs_check(repository):
    assert_check_works(repository / "scripts/longpole")
    stamp = repository / ".venv/longpole.stamp"
    installed_at = stamp.stat().st_mtime_ns
    assert run(repository / "scripts/longpole", "--version").startswith("longpole ")
    assert stamp.stat().st_mtime_ns == installed_at


def test_check_runs_from_the_portable_wheel(repository, monkeypatch):
    # Optimising would take minutes, and can only drop symbols.
    monkeypatch.setenv("CARGO_TARGET_DIR", str(COMPILED / "unoptimised"))
    monkeypatch.setenv("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
    log = run(repository / "scripts/build-wheel", timeout=BUILD_SECONDS)
    assert "longpole-worker needs no symbol newer than glibc 2.17" in log
    (wheel,) = repository.glob("dist/*manylinux2014*.whl")
    assert_check_works(install(wheel))


def test_check_runs_from_the_sdist(repository, tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, repository, timeout=BUILD_SECONDS)
    (sdist,) = tmp_path.glob("*.tar.gz")
    assert_check_works(install(sdist))


def test_check_runs_from_a_git_url(repository):
    assert_check_works(install(f"git+{repository.as_uri()}"))

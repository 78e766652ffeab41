"""The PEP 517 hooks. With the setting `portable`, the wheel is linked by zig for glibc 2.17."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin

from build_backend import glibc, interposer, toolchain

Settings = Mapping[str, Any] | None

WORKER = "longpole-worker"
PROGRAMS = toolchain.WORKSPACE / "python" / "longpole" / "_bin"

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def get_requires_for_build_sdist(config_settings: Settings = None) -> list[str]:
    return [] if toolchain.has_rust() else ["puccinialin"]


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    portable = ["cargo-zigbuild", "pyelftools", "ziglang"] if _is_portable(config_settings) else []
    return get_requires_for_build_sdist() + portable


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return get_requires_for_build_sdist()


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    toolchain.ensure_compilers()
    return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    toolchain.ensure_rust()
    return maturin.build_sdist(sdist_directory, config_settings)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    if _is_portable(config_settings):
        return _build_portable_wheel(wheel_directory)
    _build_worker("cargo", "build")
    interposer.build()
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _build_worker("cargo", "build")
    interposer.build()
    return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def _is_portable(settings: Settings) -> bool:
    return "portable" in (settings or {})


def _build_portable_wheel(wheel_directory: str) -> str:
    target = f"{platform.machine()}-unknown-linux-gnu"
    _build_worker("cargo-zigbuild", "zigbuild", f"--target={target}.{glibc.OLDEST}")
    interposer.build(portable=True)
    arguments = ["--zig", "--target", target, "--compatibility", "manylinux2014"]
    name = maturin.build_wheel(wheel_directory, {"maturin.build-args": arguments})
    glibc.verify(Path(wheel_directory, name))
    return name


def _build_worker(*cargo: str) -> None:
    """Leaves the worker in the package, where maturin packs it and an editable install finds it."""
    toolchain.ensure_compilers()
    options = ["--release", f"--package={WORKER}", "--message-format=json-render-diagnostics"]
    build = subprocess.run([*cargo, *options], stdout=subprocess.PIPE, text=True)
    if build.returncode != 0:
        raise SystemExit(f"error: cargo could not build {WORKER}; its reasons are above.")
    # Only cargo knows where its settings put the result.
    messages = map(json.loads, build.stdout.splitlines())
    (executable,) = (message["executable"] for message in messages if message.get("executable"))
    PROGRAMS.mkdir(exist_ok=True)
    (PROGRAMS / WORKER).unlink(missing_ok=True)  # a running worker cannot be overwritten
    shutil.copy(executable, PROGRAMS / WORKER)

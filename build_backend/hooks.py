"""The PEP 517 hooks. With the setting `portable`, the wheel is linked by zig for glibc 2.17."""

import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pdm import backend

from build_backend import glibc, native, toolchain

Settings = Mapping[str, Any] | None

_ANY_PYTHON = {"--python-tag": "cp310", "--py-limited-api": "abi3"}

build_sdist = backend.build_sdist


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return [] if toolchain.has_rust() else ["puccinialin"]


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    portable = ["cargo-zigbuild", "pyelftools", "ziglang"] if _is_portable(config_settings) else []
    return get_requires_for_build_editable() + portable


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    return backend.prepare_metadata_for_build_wheel(metadata_directory, _tags(config_settings))


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    native.build(_is_portable(config_settings))
    name = backend.build_wheel(wheel_directory, _tags(config_settings), metadata_directory)
    if _is_portable(config_settings):
        glibc.verify(Path(wheel_directory, name))
    return name


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    native.build()
    return backend.build_editable(wheel_directory, _tags(config_settings), metadata_directory)


def _is_portable(settings: Settings) -> bool:
    return "portable" in (settings or {})


def _tags(settings: Settings) -> dict[str, Any]:
    old_glibc = [f"{name}_{platform.machine()}" for name in ("manylinux_2_17", "manylinux2014")]
    return _ANY_PYTHON | ({"--plat-name": old_glibc} if _is_portable(settings) else {})

"""The test bed as pytest fixtures. Each starts only what it needs."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from testbed.slowfs import Settings, SlowFs, build, mounted
from testbed.system import Unavailable


@contextmanager
def skipping_if_unavailable() -> Iterator[None]:
    try:
        yield
    except Unavailable as reason:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"test bed: {reason}")


@pytest.fixture(scope="session")
def slowfs_program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    with skipping_if_unavailable():
        return build(tmp_path_factory.mktemp("build"))


@pytest.fixture
def slowfs(slowfs_program: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., SlowFs]]:
    """`slowfs(path=None, **settings)` mounts a file system that lasts until the test ends."""
    seeds = itertools.count(1)  # mounts with one seed would be slow at the same moments
    with ExitStack() as mounts:

        def mount(path: Path | None = None, **settings: Any) -> SlowFs:
            settings.setdefault("seed", next(seeds))
            path = path or tmp_path_factory.mktemp("slowfs")
            with skipping_if_unavailable():
                return mounts.enter_context(mounted(slowfs_program, path, Settings(**settings)))

        yield mount

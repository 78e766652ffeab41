from functools import cache

import longpole
import pytest
from replay.conftest import order  # noqa: F401

from benchmarks.replay_accuracy import PROGRAMS
from testbed.system import compile_c


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    @cache
    def build(name, compiler="cc"):
        output = tmp_path_factory.mktemp("program") / name
        return compile_c(output, PROGRAMS / f"{name}.c", "-pthread", compiler=compiler)

    return build


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The only folder that is traced."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def throttled(work):
    def run(*command, out="trace", **options):
        options = {"throttle": True, "only": [work]} | options
        return longpole.trace(list(map(str, command)), work.parent / out, **options)

    return run

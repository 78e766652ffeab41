import json
import secrets
import subprocess
import sys

import pytest

pytest_plugins = ["testbed.fixtures", "browsers"]

SLOW_FOLDERS = ("install", "monitor", "dashboard", "kernels", "report", "check", "cluster")


def pytest_collection_modifyitems(items):
    """The slow ones start first, so that no worker is left alone with them at the end."""
    rank = {folder: position for position, folder in enumerate(SLOW_FOLDERS)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))


@pytest.fixture(autouse=True)
def private_store(tmp_path_factory, monkeypatch):
    """No test touches the user's store or configuration, or leaves an index behind."""
    base = tmp_path_factory.getbasetemp()
    monkeypatch.delenv("LONGPOLE_STORE", raising=False)
    monkeypatch.delenv("LONGPOLE_CONFIG", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(base / "config-homes" / secrets.token_hex(4)))
    monkeypatch.setenv("XDG_DATA_HOME", str(base / "data-homes" / secrets.token_hex(4)))
    monkeypatch.setenv("LONGPOLE_CACHE", str(base / "indexes"))


@pytest.fixture(autouse=True)
def busy_machine(monkeypatch):
    """Other tests may take the core of a short replay. Its refusal for lateness is tested by the command."""
    monkeypatch.setattr("longpole._features.replay.caveats._USELESS_SECONDS", 60.0)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a scratch folder, and checks its exit code."""

    def run(*arguments, code=0, stdin=None):
        argv = [sys.executable, "-m", "longpole", *map(str, arguments)]
        done = subprocess.run(argv, cwd=tmp_path, input=stdin, capture_output=True, text=True, timeout=300)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def cli_json(cli):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def run(*arguments, **options):
        return json.loads(cli(*arguments, "--json", **options).stdout, parse_constant=refuse)

    return run

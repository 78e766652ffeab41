from pathlib import Path

import pytest


@pytest.fixture
def outputs():
    """The folder of what real programs printed."""
    return Path(__file__).parent / "data"


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="runs.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file

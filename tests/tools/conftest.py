import gzip
from pathlib import Path

import pytest


@pytest.fixture
def data():
    return Path(__file__).parent / "data"


@pytest.fixture
def text(data):
    def read(name):
        path = data / name
        return (
            path.read_bytes() if path.exists() else gzip.decompress((data / f"{name}.gz").read_bytes())
        ).decode()

    return read


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="output.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    return write_file

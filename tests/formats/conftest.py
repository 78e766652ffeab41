import pytest
from longpole._inputs import read_samples


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, exactly as given, and returns its path."""

    def save(content, name="lat.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, **options: read_samples(saved(content), **options)

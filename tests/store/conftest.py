import pytest
from longpole._store import Store


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPOLE_STORE", str(tmp_path / "store"))
    return Store()

import pytest


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keeps the user's own configuration out of reach."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for name in ("LONGPOLE_CONFIG", "LOADEDMODULES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)

import pytest


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keeps the user's own configuration and store out of reach."""
    for name in ("CONFIG", "DATA", "CACHE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / "home" / name.lower()))
    for name in ("LONGPOLE_CONFIG", "LONGPOLE_STORE", "LOADEDMODULES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)

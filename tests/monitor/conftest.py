import pytest


@pytest.fixture(autouse=True)
def outside_any_job(monkeypatch):
    for name in ("LOADEDMODULES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)

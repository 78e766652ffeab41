import pytest
from forecast.worlds import Samples
from replay.drafts import Draft


@pytest.fixture
def draft(tmp_path):
    return Draft(tmp_path / "draft.trace")


@pytest.fixture
def samples(tmp_path):
    return Samples(tmp_path / "samples.csv")

import pytest
from replay.drafts import Draft


@pytest.fixture
def draft(tmp_path):
    return Draft(tmp_path / "draft.trace")

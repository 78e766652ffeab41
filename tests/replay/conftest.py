import io
import re

import longpole
import pytest
from probe.conftest import place, small_disk, wait_until  # noqa: F401
from replay.drafts import Draft


@pytest.fixture
def draft(tmp_path):
    return Draft(tmp_path / "draft.trace")


@pytest.fixture
def waits():
    """Each node's WAIT lines, as (whom, origin)."""

    def read(trace):
        longpole.show(trace, text=(text := io.BytesIO()))
        parts = re.findall(r"^/\* (\S+):.*\n((?:.+\n)*)", text.getvalue().decode(), re.MULTILINE)
        found = {node: re.findall(r"^WAIT\((.*)\) /\* (\w+)", lines, re.MULTILINE) for node, lines in parts}
        return {node: lines for node, lines in found.items() if lines}

    return read

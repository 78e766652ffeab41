import io
import re
from collections import Counter, defaultdict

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


@pytest.fixture
def order():
    return _order


def _order(trace):
    """For each node's reads and writes: how many of every other node's must have ended first."""
    longpole.show(trace, text=(text := io.BytesIO()))
    steps, missing = {}, Counter()
    for line in text.getvalue().decode().splitlines():
        if start := re.match(r"/\* (\S+): ", line):
            steps[start[1]] = own = []
        elif step := re.match(r"(SIGNAL|WAIT)\(.* (\d+) \*/|p?(?:read|write)\(", line):
            own.append(step.groups())
            missing[step[2]] += step[1] == "SIGNAL"
    known, gates, found = defaultdict(Counter), defaultdict(Counter), defaultdict(list)
    while any(steps.values()):
        node = next(
            node for node, own in steps.items() if own and not (own[0][0] == "WAIT" and missing[own[0][1]])
        )
        verb, gate = steps[node].pop(0)
        if verb == "SIGNAL":
            gates[gate] |= known[node]
            missing[gate] -= 1
        elif verb == "WAIT":
            known[node] |= gates[gate]
        else:
            found[node].append({other: count for other, count in known[node].items() if other != node})
            known[node][node] += 1
    return dict(found)

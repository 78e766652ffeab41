import io
import re
from collections import Counter, defaultdict
from functools import cache

import longpole
import pytest

from benchmarks.replay_accuracy import PROGRAMS
from testbed.system import compile_c


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    @cache
    def build(name, compiler="cc"):
        output = tmp_path_factory.mktemp("program") / name
        return compile_c(output, PROGRAMS / f"{name}.c", "-pthread", compiler=compiler)

    return build


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The only folder that is traced."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def throttled(work):
    def run(*command, out="trace", **options):
        options = {"throttle": True, "only": [work]} | options
        return longpole.trace(list(map(str, command)), work.parent / out, **options)

    return run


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

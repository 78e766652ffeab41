"""Traces are read here by a second reader, which knows only what docs/reference/trace-format.md says."""

import gzip
import json
import os
import re
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from longpole._features.trace.record import record
from probe.conftest import small_disk, wait_until  # noqa: F401
from replay.conftest import order  # noqa: F401

from testbed.system import CHECKOUT, compile_c

PROGRAMS = Path(__file__).with_name("programs")
ROW = re.compile(r"^\| (\d+) \| `(\w+)` \| (?:`(.*?)` )?\|", re.MULTILINE)
KINDS = {
    int(code): (kind, ["file", "handle", "result"] * (int(code) < 40) + fields.split())
    for code, kind, fields in ROW.findall((CHECKOUT / "docs/reference/trace-format.md").read_text())
}


def numbers(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def decode(block):
    data = iter(zlib.decompress(block, wbits=-15))
    lengths = [length for _, length in zip(range(11), numbers(data), strict=False)]
    codes, pauses, durations, *columns = (numbers([next(data) for _ in range(length)]) for length in lengths)
    end, previous = 0, defaultdict(Counter)
    for code in codes:
        start = end + next(pauses)
        end = start + next(durations)
        kind, fields = KINDS[code]
        for field, column in zip(fields, columns, strict=False):
            stored = next(column)
            value = previous[code][field] + (-(stored + 1) // 2 if stored % 2 else stored // 2)
            previous[code][field] = (value + 2**63) % 2**64 - 2**63
        yield SimpleNamespace(**previous[code], call=kind, start=start, end=end)


def node_name(name):
    nested, job = divmod(name["job"], 1_000_000)
    jobs = [f"job{job}"] * (job > 1) + [f"torch{nested if nested > 1 else ''}"] * (nested > 0)
    return ".".join([*jobs, f"rank{name['rank']}" if job else "main", *map(str, name["spawns"])])


class Trace:
    """Events have their node's name, and paths from the folder that holds the trace."""

    def __init__(self, path):
        self.path = path
        self.manifest = json.loads((path / "trace.json").read_text())
        self.exit_code = self.manifest["run"]["exit_code"]
        self.nodes, self.events, gaps = {}, [], list(self.manifest["gaps"])
        for number, host in enumerate(self.manifest["hosts"]):
            gaps += self._read_host((path / f"host-{number}.events").read_bytes(), host)
        self.gaps = {gap["code"]: gap["subjects"] for gap in gaps}

    def _read_host(self, data, host):
        index = json.loads(gzip.decompress(data[int.from_bytes(data[-16:-8], "little") : -16]))
        names = [node_name(node["name"]) for node in index["nodes"]]
        paths = [file["path"].removeprefix(f"{self.path.parent}/") for file in index["files"]]
        for name, node in zip(names, index["nodes"], strict=True):
            assert name not in self.nodes
            self.nodes[name] = SimpleNamespace(**node, host=host["name"])
        for block in index["blocks"]:
            for event in decode(data[block["offset"] :][: block["bytes"]]):
                event.node = names[block["node"]]
                event.start -= host["zero"]
                event.end -= host["zero"]
                for field, table in (("file", paths), ("to", paths), ("child", names)):
                    if hasattr(event, field):
                        setattr(event, field, table[getattr(event, field)])
                self.events.append(event)
        return index["gaps"]

    def find(self, call=None, **fields):
        wanted = fields | ({"call": call} if call else {})
        found = (event for event in self.events if wanted.items() <= vars(event).items())
        return sorted(found, key=lambda event: event.start)

    def calls(self, **fields):
        return [event.call for event in self.find(**fields)]

    def spans(self, call, file):
        return [(event.offset, event.result) for event in self.find(call, file=file)]

    def moved(self, call):
        totals = Counter()
        for event in self.find(call):
            totals[event.file] += max(event.result, 0)
        return +totals

    def writers(self, file):
        return [event.node for event in self.find("write", file=file)]


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Compiles one of the programs, once."""

    @cache
    def build(name, *flags, compiler="cc"):
        source = next(PROGRAMS.glob(f"{name}.*"))
        output = tmp_path_factory.mktemp("program") / name
        if source.suffix == ".c":
            return compile_c(output, source, "-pthread", *flags, compiler=compiler)
        subprocess.run([compiler, "-o", output, source, *flags], check=True, cwd=output.parent)
        return output

    return build


@pytest.fixture
def traced(tmp_path, monkeypatch):
    """Traces a command in an empty folder. Unless told otherwise, it must succeed and leave no gaps."""
    monkeypatch.chdir(tmp_path)

    def run(*command, code=0, gaps=(), variables=None, **options):
        environment = os.environ | (variables or {})
        record(list(map(str, command)), "trace", force=True, environment=environment, **options)
        return checked(Trace(tmp_path / "trace"), code, gaps)

    return run


@pytest.fixture
def traced_on_hosts(hosts, shared_path):
    def run(*command, code=0, gaps=(), within=()):
        argv = [
            *within,
            sys.executable,
            "-m",
            "longpole",
            "trace",
            "--out",
            "trace",
            "--json",
            "--",
            *command,
        ]
        # Over UCX, MPICH may hang between these hosts, traced or not: messages.c does in MPI_Testsome.
        done = hosts.attempt("env", "MPIR_CVAR_CH4_NETMOD=ofi", *argv, cwd=shared_path)
        assert done.stdout, done.stderr
        trace = Trace(shared_path / "trace")
        trace.summary = json.loads(done.stdout)
        assert done.returncode == trace.exit_code
        return checked(trace, code, gaps)

    return run


@pytest.fixture
def read_trace():
    return Trace


def checked(trace, code, gaps):
    assert code is None or trace.exit_code == code
    assert gaps is None or set(trace.gaps) == set(gaps), trace.gaps
    return trace

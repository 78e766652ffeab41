"""How fast the replayer issues calls, and how show and replay grow with the events. It uses tmpfs."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import longpole
from longpole import _native

from benchmarks.timing import LONGPOLE, Row, peak_megabytes
from testbed.system import compile_c

RANKS = 1024
TURN_NS = 1_000_000


def traced_appends(work: Path, count: int, size: int) -> Path:
    trace = work / f"{count}-{size}.trace"
    command = [work / "appender", work / "appended", count, size]
    subprocess.run(
        [LONGPOLE, "trace", "--out", trace, "--", *map(str, command)], check=True, capture_output=True
    )
    (work / "appended").unlink()
    return trace


def rate(work: Path, count: int, size: int) -> Row:
    trace, program, replayer = traced_appends(work, count, size), [], []
    for _ in range(21):
        program.append(
            float(subprocess.check_output([work / "appender", work / "appended", str(count), str(size)]))
        )
        (work / "appended").unlink()
        replayer.append(longpole.replay(trace, work, mode="afap", launcher="local").seconds)
    share = statistics.median(own / ours for own, ours in zip(program, replayer, strict=True))
    measured = f"{share:.0%} ({count / statistics.median(replayer):,.0f} calls a second)"
    return (
        f"as-fast-as-possible replay against the untraced program, writes of {size:,} bytes",
        measured,
        "90%",
    )


def with_barriers(work: Path, events: int) -> Path:
    """No machine here runs 1,024 ranks, so their trace is made up: a write and a barrier in every turn."""

    def event(start: int, end: int, action: str) -> str:
        return f'{{"start":{start},"end":{end},"action":{{{action}}}}}'

    def node(rank: int) -> tuple[int, str, str]:
        io = f'"Io":{{"file":{rank},"handle":{rank + 1},"result":%d,"call":%s}}'
        write = io % (64, '{"Write":{"offset":%d,"length":64,"style":"Positional"}}')
        seat = f'"communicator":1,"member":{rank},"size":{RANKS},"root":0,"flow":"All","phase":"Whole"'
        steps = [event(0, 0, io % (0, '{"Open":{"flags":65,"mode":0,"size":0}}'))]
        for turn in range(turns):
            start, written = turn * TURN_NS, turn * TURN_NS + 1000 + (rank * 37 + turn) % RANKS * 10
            steps.append(event(start, written, write % (64 * turn)))
            steps.append(event(written, start + TURN_NS, f'"Collective":{{{seat},"sequence":{turn}}}'))
        life = {"process": rank, "program": "barriers", "start": 0, "end": turns * TURN_NS, "events": 0}
        return 0, json.dumps({"name": {"job": 1, "rank": rank, "spawns": []}, **life}), f"[{','.join(steps)}]"

    trace, turns = work / f"{events}-barriers.trace", events // (2 * RANKS)
    files = [{"path": f"/job/part.{rank}", "directory": False, "local": False} for rank in range(RANKS)]
    _native.write_trace(str(trace), "[]", json.dumps(files), map(node, range(RANKS)))
    return trace


def growth(work: Path, title: str, make: Callable[[int], Path]) -> Iterator[Row]:
    def cost(argv: list[object]) -> tuple[float, float]:
        began = time.perf_counter()
        return peak_megabytes([LONGPOLE, *argv]), time.perf_counter() - began

    small, large = make(1_000_000), make(10_000_000)
    for command, *options in (["show"], ["replay", "--dir", work, "--launcher", "local"]):
        (few_bytes, few_seconds), (megabytes, seconds) = (
            cost([command, one, *options]) for one in (small, large)
        )
        ratios = f"{seconds / few_seconds:.1f}× and {megabytes / few_bytes:.1f}×"
        measured = f"{seconds:.1f} s and {megabytes:,.0f} MB: {ratios}"
        yield (
            f"`{command}` of ten million events, {title}, against one million",
            measured,
            "linear: about 10×",
        )


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        work = Path(scratch)
        compile_c(work / "appender", Path(__file__).with_name("programs") / "appender.c")
        yield rate(work, 300_000, 64)
        yield rate(work, 50_000, 4096)
        yield from growth(work, "one process", lambda events: traced_appends(work, events, 16))
        yield from growth(work, f"{RANKS:,} ranks with barriers", lambda events: with_barriers(work, events))

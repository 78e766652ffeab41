"""A replay beside its original, in words and tables."""

from collections.abc import Iterator

import numpy as np

from longpole._base.activity import Bandwidth
from longpole._base.folders import what_moves
from longpole._base.units import format_number, format_size
from longpole._base.wording import counted, printable
from longpole._features.replay.result import Replay
from longpole._features.show.text import KINDS, duration
from longpole._render.blocks import Block, Section, Table, Text

_BARS = " ▁▂▃▄▅▆▇█"
_COLUMNS = 60


def summary(replay: Replay, sparklines: bool = True) -> list[Block]:
    moved = [Text(what_moves(replay.folders))] * bool(replay.folders)
    if replay.seconds is None or replay.bandwidth is None:
        return [Section(title(replay), [Text(_plan(replay)), *moved])]
    blocks: list[Block] = [Text(" ".join(_findings(replay, replay.seconds))), *moved]
    if sparklines and (replay.bytes_read or replay.bytes_written):
        blocks.append(_bandwidth(replay, replay.bandwidth, replay.seconds))
    if replay.response_times:
        blocks.append(_response_times(replay))
    return [Section(title(replay), blocks)]


def title(replay: Replay) -> str:
    place = f"{printable(replay.trace)} in {printable(replay.directory)} ({replay.filesystem})"
    return place + ": dry run" * (replay.seconds is None)


def _manner(replay: Replay) -> str:
    scaled = f", scaled by {replay.compute_scale:g}" * (replay.compute_scale != 1)
    pauses = "" if replay.mode == "afap" else f"; computation {replay.compute}s{scaled}"
    return f"{replay.mode}, on {counted(replay.needs.threads, 'thread')}{pauses}"


def _plan(replay: Replay) -> str:
    original, needs = replay.original, replay.needs
    return (
        f"It would first make {counted(needs.input_files, 'input file')} with "
        f"{format_size(needs.input_bytes)} of data, then read {format_size(original.bytes_read)} and write "
        f"{format_size(original.bytes_written)} ({_manner(replay)}). Its files hold at most "
        f"{format_size(needs.disk_bytes)}. The program took {duration(original.seconds)}. "
        "Nothing was written."
    )


def _findings(replay: Replay, seconds: float) -> Iterator[str]:
    original = replay.original.seconds
    ratio = f"{format_number(seconds / original)} times " if original else ""
    yield f"The replay took {duration(seconds)}, {ratio}the traced {duration(original)} ({_manner(replay)})."
    if len(replay.runs) > 1:
        spread = f"{duration(min(replay.runs))} to {duration(max(replay.runs))}"
        yield f"That is the median of {len(replay.runs):,} runs, from {spread}."
    else:
        yield "To see how much that varies, use --repeat."
    yield f"It read {format_size(replay.bytes_read)} and wrote {format_size(replay.bytes_written)}."


def _bandwidth(replay: Replay, replayed: Bandwidth, seconds: float) -> Table:
    """Both runs on one scale of time, and one of bandwidth."""
    span = max(seconds, replay.original.seconds)
    edges = np.linspace(0, span, _COLUMNS + 1)

    def rates(bandwidth: Bandwidth) -> list[float]:
        moved = np.r_[0, np.cumsum(np.add(bandwidth.read, bandwidth.write)) * bandwidth.interval]
        times = np.minimum(np.arange(len(moved)) * bandwidth.interval, span)
        return list(np.diff(np.interp(edges, times, moved)) / edges[1])

    curves = {"traced": rates(replay.original.bandwidth), "replayed": rates(replayed)}
    top = max(map(max, curves.values())) or 1.0
    rows = [
        [
            name,
            "".join(_BARS[int(np.ceil(8 * (rate / top)))] for rate in curve),
            f"{format_size(max(curve))}/s",
        ]
        for name, curve in curves.items()
    ]
    return Table([["bandwidth", f"0 to {duration(span)}", "peak"], *rows], "<<>")


def _response_times(replay: Replay) -> Table:
    rows = [["response times", "calls", "median", "traced", "p99", "traced", "slowest", "traced"]]
    for kind in KINDS:
        if (now := replay.response_times.get(kind)) and (then := replay.original.response_times.get(kind)):
            times = now.median, then.median, now.p99, then.p99, now.slowest, then.slowest
            rows.append([kind, f"{now.n:,}", *map(duration, times)])
    return Table(rows, "<>>>>>>>")

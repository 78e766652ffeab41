"""The page of ``show``."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from longpole._base.activity import Bandwidth
from longpole._base.units import readable_unit
from longpole._features.show import text
from longpole._features.show.result import TraceSummary
from longpole._render.blocks import Figure, Section
from longpole._render.drawing import BLUE, GREY, ORANGE, RED, axis, label, line, numbers
from longpole._render.page import Page

MAX_ROWS = 200
MAX_BARS = 64


def page(trace: TraceSummary) -> Page:
    figures = [
        _time_by_rank(trace),
        _critical_path(trace),
        bandwidth_over_time({"": trace.bandwidth}, trace.seconds),
    ]
    blocks = [
        Section(text.title(trace), text.answer(trace)),
        Section("Where the time went", figures),
        Section("In detail", sorted(text.tables(trace, MAX_ROWS), key=lambda table: len(table.rows))),
    ]
    return Page(f"Trace {Path(trace.trace).name}", blocks)


def bandwidth_over_time(runs: Mapping[str, Bandwidth], seconds: float) -> Figure:
    factor, unit = readable_unit(seconds, "s")
    traces = []
    for (run, bandwidth), dash in zip(runs.items(), ("solid", "dot"), strict=False):
        for name, rates, colour in (("reads", bandwidth.read, BLUE), ("writes", bandwidth.write, ORANGE)):
            middles = (np.arange(len(rates)) + 0.5) * bandwidth.interval * factor
            traces.append(line(run + name, middles, np.divide(rates, 2**20), colour, dash=dash))
    layout = {"xaxis": axis(f"time ({unit})"), "yaxis": axis("MiB/s") | {"rangemode": "tozero"}}
    return Figure("Bandwidth over time", "All tasks together.", traces, layout)


def _time_by_rank(trace: TraceSummary) -> Figure:
    ranks, (factor, unit) = text.most_telling(trace.ranks, MAX_BARS), readable_unit(trace.seconds, "s")
    parts = {
        ("computation", GREY): [rank.compute_seconds for rank in ranks],
        ("I/O", BLUE): [rank.io_seconds for rank in ranks],
        ("waiting", ORANGE): [rank.waiting_seconds for rank in ranks],
    }
    names = [label(rank.name) for rank in ranks]
    bars = [
        {"type": "bar", "name": name, "x": names, "y": numbers(np.multiply(times, factor))}
        | {"marker": {"color": colour}}
        for (name, colour), times in parts.items()
    ]
    layout = {"barmode": "stack", "xaxis": axis("") | {"type": "category"}, "yaxis": axis(f"time ({unit})")}
    return Figure("Time by rank", "The rank that waits least holds the others up.", bars, layout)


def _critical_path(trace: TraceSummary) -> Figure:
    legs, (factor, unit) = trace.critical_path.legs, readable_unit(trace.seconds, "s")
    bars = {
        **{"type": "bar", "orientation": "h", "showlegend": False, "marker": {"color": RED}},
        "y": [label(leg.node) for leg in legs],
        "base": numbers([leg.start * factor for leg in legs]),
        "x": numbers([(leg.end - leg.start) * factor for leg in legs]),
    }
    tasks = axis("") | {"type": "category", "autorange": "reversed"}
    caption = "Its longest stretches. Only a change along this path shortens the run."
    layout = {"barmode": "overlay", "xaxis": axis(f"time ({unit})"), "yaxis": tasks}
    return Figure("The critical path", caption, [bars], layout)

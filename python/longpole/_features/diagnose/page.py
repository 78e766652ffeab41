"""The page of ``diagnose``."""

from pathlib import Path

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import format_size, readable_unit
from longpole._features.diagnose import text
from longpole._features.diagnose.calls import Integers
from longpole._features.diagnose.overview import SIZE_LIMITS, Overview, of_log
from longpole._features.diagnose.result import Diagnosis
from longpole._render.blocks import Block, Figure, Section
from longpole._render.drawing import BLUE, GREEN, ORANGE, axis, dots, label, numbers
from longpole._render.page import Page

_SIDES = (("reads", BLUE), ("writes", ORANGE))


def page(result: Diagnosis) -> Page:
    overview = result.overview if isinstance(result.overview, Overview) else of_log(result.overview)
    first, *details = text.summary(result)
    bars: list[Block] = [Section("Savings", [_savings(result)])] if result.findings else []
    figures = [_sizes(overview), _ranks(overview, result.basis == "counters")]
    figures += [_offsets(path, sides, overview.seconds) for path, sides in overview.offsets.items()]
    blocks = [first, *bars, *details, Section("The job's I/O", figures)]
    return Page(f"Diagnosis of {Path(result.trace).name}", blocks)


def _savings(result: Diagnosis) -> Figure:
    factor, unit = readable_unit(result.seconds, "s")
    rows = {text.name(one): (one.saving, one.measured_saving) for one in result.findings}
    rows |= {"all together": (result.together, result.measured_together)} if len(rows) > 1 else {}
    values, lows, highs = (
        np.array([[one.value, one.low, one.high] for one, _ in rows.values()], float).T * factor
    )
    bar = {"type": "bar", "orientation": "h", "y": list(rows)}
    errors = {"array": numbers(highs - values), "arrayminus": numbers(values - lows)}
    traces = [bar | {"name": "predicted", "x": numbers(values), "error_x": errors, "marker": {"color": BLUE}}]
    if result.replayed_seconds is not None:
        measured = np.array([seconds for _, seconds in rows.values()], float) * factor
        traces.append(bar | {"name": "measured", "x": numbers(measured), "marker": {"color": GREEN}})
    layout = {
        "xaxis": axis(f"saving ({unit})", shown=(0, result.seconds * factor)),
        "yaxis": axis("") | {"type": "category", "autorange": "reversed"},
    }
    return Figure(
        "What each remedy saves", "The axis spans the running time. Savings do not add.", traces, layout, True
    )


def _sizes(overview: Overview) -> Figure:
    names = [*(f"≤ {format_size(limit)}" for limit in SIZE_LIMITS), "larger"]
    bars = [
        {"type": "bar", "name": name, "x": names, "y": numbers(counts), "marker": {"color": colour}}
        for (name, colour), counts in zip(_SIDES, overview.sizes, strict=True)
    ]
    layout = {"xaxis": axis("") | {"type": "category"}, "yaxis": axis("requests")}
    return Figure("Request sizes", "Most storage needs about 1 MiB to reach its bandwidth.", bars, layout)


def _ranks(overview: Overview, is_rough: bool) -> Figure:
    (factor, unit), count = readable_unit(overview.seconds, "s"), overview.shares.shape[1]
    cells = {
        **{"type": "heatmap", "zmin": 0, "zmax": 1, "colorscale": [[0, "#ffffff"], [1, BLUE]]},
        "x": numbers((np.arange(count) + 0.5) * overview.seconds * factor / count),
        "y": [label(name) for name in overview.rows],
        "z": overview.shares.round(3).tolist(),
        "colorbar": {"tickformat": ".0%", "thickness": 12},
    }
    layout = {
        "xaxis": axis(f"time ({unit})"),
        "yaxis": axis("") | {"type": "category", "autorange": "reversed"},
    }
    rough = (
        " A log has only each file's first and last request, so its time is spread between them." * is_rough
    )
    return Figure("Ranks over time", f"The share of the time spent in I/O.{rough}", [cells], layout)


def _offsets(path: str, sides: list[tuple[Floats, Integers]], seconds: float) -> Figure:
    factor, unit = readable_unit(seconds, "s")
    traces = [
        dots(name, starts * factor, offsets / 2**20, colour, 3)
        for (name, colour), (starts, offsets) in zip(_SIDES, sides, strict=True)
        if len(starts)
    ]
    layout = {"xaxis": axis(f"time ({unit})"), "yaxis": axis("offset (MiB)")}
    return Figure(
        f"Offsets in {Path(path).name}",
        "A line is a sequential pass, and a cloud is random access.",
        traces,
        layout,
    )

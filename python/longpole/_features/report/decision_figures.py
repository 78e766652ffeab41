"""The figures of ``blame`` and ``advise``."""

import numpy as np

from longpole._base.wording import quantile_name
from longpole._features.advise.result import Advice
from longpole._features.advise.text import best_of_each_count
from longpole._features.blame.result import HeatMap
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, ORANGE, TimeAxis, axis, band, label, line, numbers

_RATIOS = (0.25, 0.5, 1, 2, 4)


def heat_map(heat: HeatMap) -> Figure:
    doublings = np.log2(np.maximum(heat.ratios, _RATIOS[0]))
    trace = {
        "type": "heatmap",
        "x": [label(name) for name in heat.columns],
        "y": [label(name) for name in heat.rows],
        "z": [numbers(row) for row in doublings],
        "customdata": [numbers(row) for row in heat.ratios],
        "hovertemplate": "%{y}, %{x}: %{customdata:.2f}×<extra></extra>",
        "hoverongaps": False,
        "zmin": -2,
        "zmax": 2,
        "colorscale": [[0, BLUE], [0.5, "#f5f7fa"], [0.75, ORANGE], [1, "#b2182b"]],
        "colorbar": {
            "tickvals": numbers(np.log2(_RATIOS)),
            "ticktext": [f"{r:g}×" for r in _RATIOS],
            "thickness": 10,
        },
    }
    names = {"type": "category", "showgrid": False}
    across = "stretch of the run" if heat.across == "time" else heat.across
    reading = (
        "" if heat.across == "time" else f" A red row is a slow {heat.by}, a red column a slow {heat.across}."
    )
    return Figure(
        f"Each {heat.by} by {heat.across}",
        f"Each cell's median against that of all like requests.{reading}",
        [trace],
        {"xaxis": axis(across) | names, "yaxis": axis(heat.by) | names | {"autorange": "reversed"}},
    )


def time_by_stripe_count(advice: Advice) -> Figure:
    candidates = sorted(best_of_each_count(advice), key=lambda candidate: candidate.stripe_count)
    counts = np.array([candidate.stripe_count for candidate in candidates], dtype=float)
    values = [time.value for candidate in candidates for time in candidate.quantiles.values()]
    times = TimeAxis.spanning(min(values), max(values), "s").padded(0.1, 0.2)
    traces = []
    for level, colour in zip(candidates[0].quantiles, (BLUE, ORANGE), strict=True):
        series = [candidate.quantiles[level] for candidate in candidates]
        value, low, high = np.array([(q.value, q.low, q.high) for q in series], dtype=float).T * times.factor
        curve = line(quantile_name(level), counts, value, colour) | {"mode": "lines+markers"}
        traces += [band("", counts, low, high, colour), curve]
    ticks = {"tickvals": numbers(counts), "ticktext": [f"{count:g}" for count in counts]}
    return Figure(
        "Time against stripe count",
        "More stripes share the bytes, but the job waits for the slowest of more targets.",
        traces,
        {
            "xaxis": axis("stripe count", True, (counts[0] / 1.2, counts[-1] * 1.2)) | ticks,
            "yaxis": times.layout("time"),
        },
    )

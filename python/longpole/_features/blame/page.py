"""The page of ``blame``."""

import numpy as np

from longpole._features.blame import text
from longpole._features.blame.result import Blame, HeatMap
from longpole._render.blocks import Figure, Section
from longpole._render.drawing import BLUE, ORANGE, axis, label, numbers
from longpole._render.page import Page
from longpole._render.phrases import source_names

MAX_ROWS = 500
_RATIOS = (0.25, 0.5, 1, 2, 4)


def page(blame: Blame) -> Page:
    found = Section(text.title(blame), [*text.findings(blame, MAX_ROWS), *map(heat_map, blame.heat_maps)])
    blocks = [found, Section("Ranking", [text.ranking(blame, MAX_ROWS)])]
    return Page(f"Stragglers in {source_names(blame.sources)}", blocks)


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

"""The page of ``blame``."""

from collections import Counter

import numpy as np

from longpole._features.blame import text
from longpole._features.blame.result import Blame, HeatMap
from longpole._render.blocks import Figure, Section
from longpole._render.drawing import BLUE, ORANGE, axis, label, numbers
from longpole._render.page import Page
from longpole._render.phrases import source_names

MAX_ROWS = 500
_RATIOS = (0.25, 0.5, 1, 2, 4)
_STRETCHES = {"time": "time into the run", "order": "part of its own requests, which have no times"}


def page(blame: Blame) -> Page:
    found = Section(text.title(blame), [*text.findings(blame, MAX_ROWS), *heat_maps(blame)])
    blocks = [found, Section("Ranking", [text.ranking(blame, MAX_ROWS)])]
    return Page(f"Stragglers in {source_names(blame.sources)}", blocks)


def heat_maps(blame: Blame) -> list[Figure]:
    members = Counter(one.by for one in blame.ranking)
    return [_heat_map(heat, members) for heat in blame.heat_maps]


def _heat_map(heat: HeatMap, members: Counter[str]) -> Figure:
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
    caption = "Each cell's median against that of all like requests."
    across = axis(_STRETCHES.get(heat.across, heat.across)) | names
    if heat.across not in _STRETCHES:
        caption += f" A red row is a slow {heat.by}, a red column a slow {heat.across}."
        across["dtick"] = 1
    for factor, shown in ((heat.by, heat.rows), (heat.across, heat.columns)):
        if len(shown) < members[factor]:
            caption += f" These are the {len(shown)} worst of {members[factor]:,} {factor}s."
    layout = {
        "xaxis": across,
        "yaxis": axis(heat.by) | names | {"autorange": "reversed", "dtick": 1},
        "height": max(340, 130 + 15 * len(heat.rows)),
    }
    return Figure(f"Each {heat.by} by {heat.across}", caption, [trace], layout)

"""The figure of targets by time."""

from datetime import datetime

import numpy as np

from longpole._features.watch.series import Judgement
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, ORANGE, axis, label, numbers

_RATIOS = (0.25, 0.5, 1, 2, 4)
_MOST_ROWS = 64


def target_map(judgement: Judgement) -> list[Figure]:
    """One figure, or none if the runs had no targets. Of many, those that were slowest."""
    if not (recent := judgement.recent_targets):
        return []
    rows = np.sort(np.argsort(-np.nanmax(recent.slowdowns, axis=1))[:_MOST_ROWS])
    ratios = np.round(recent.slowdowns[rows], 2)
    times = judgement.timeline.times[-ratios.shape[1] :]
    trace = {
        "type": "heatmap",
        "x": [datetime.fromtimestamp(time).isoformat(" ") for time in times],
        "y": [label(recent.names[row]) for row in rows],
        "z": [numbers(row) for row in np.round(np.log2(np.maximum(ratios, _RATIOS[0])), 2)],
        "customdata": [numbers(row) for row in ratios],
        "hovertemplate": "%{y}, %{x}: %{customdata:.2f}×<extra></extra>",
        "hoverongaps": False,
        "zmin": -2,
        "zmax": 2,
        "colorscale": [[0, BLUE], [0.5, "#f5f7fa"], [0.75, ORANGE], [1, "#b2182b"]],
        "colorbar": {
            "tickvals": numbers(np.log2(_RATIOS)),
            "ticktext": [f"{ratio:g}×" for ratio in _RATIOS],
            "thickness": 10,
        },
    }
    caption = "Each target's response time against that of its peers in the same run."
    if len(rows) < len(recent.names):
        caption += f" These are the {len(rows)} of {len(recent.names):,} that were slowest in some run."
    layout = {
        "xaxis": axis("") | {"type": "date", "showgrid": False},
        "yaxis": axis("target") | {"type": "category", "showgrid": False, "autorange": "reversed"},
        "height": 160 + 14 * max(len(rows), 8),
    }
    return [Figure("Targets by time", caption, [trace], layout, wide=True)]

"""The figure of targets by time."""

from datetime import datetime

import numpy as np

from longpole._features.watch.series import Judgement
from longpole._render.blocks import Figure
from longpole._render.drawing import axis, ratio_map

_MOST_ROWS = 64


def target_map(judgement: Judgement) -> list[Figure]:
    """One figure, or none if the runs had no targets. Of many, those that were slowest."""
    if not (recent := judgement.recent_targets):
        return []
    rows = np.sort(np.argsort(-np.nanmax(recent.slowdowns, axis=1))[:_MOST_ROWS])
    ratios = np.round(recent.slowdowns[rows], 2)
    times = judgement.timeline.times[-ratios.shape[1] :]
    columns = [datetime.fromtimestamp(time).isoformat(" ") for time in times]
    trace = ratio_map([recent.names[row] for row in rows], columns, ratios)
    caption = "Each target's response time against that of its peers in the same run."
    if len(rows) < len(recent.names):
        caption += f" These are the {len(rows)} of {len(recent.names):,} that were slowest in some run."
    layout = {
        "xaxis": axis("") | {"type": "date", "showgrid": False},
        "yaxis": axis("target")
        | {"type": "category", "showgrid": False, "autorange": "reversed", "dtick": 1},
        "height": 160 + 14 * max(len(rows), 8),
    }
    return [Figure("Targets by time", caption, [trace], layout, wide=True)]

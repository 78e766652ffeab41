"""The figure of targets by time."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from longpole._base.wording import listing
from longpole._features.blame.site_names import name_of
from longpole._features.watch.result import Event
from longpole._features.watch.series import Judgement
from longpole._render.blocks import Figure
from longpole._render.drawing import axis, ratio_map

_MOST_ROWS = 64


def target_map(judgement: Judgement, events: Sequence[Event]) -> list[Figure]:
    """One figure, or none if the runs had no targets. Of many, those that were slowest."""
    if not (recent := judgement.recent_targets):
        return []
    rows = np.sort(np.argsort(-np.nanmax(recent.slowdowns, axis=1))[:_MOST_ROWS])
    names, ratios = [recent.names[row] for row in rows], np.round(recent.slowdowns[rows], 2)
    times = judgement.timeline.times[-ratios.shape[1] :]
    columns = [datetime.fromtimestamp(time).isoformat(" ") for time in times]
    caption = "Each target's response time against that of its peers in the same run."
    if np.isnan(ratios).any():
        caption += " Grey was not probed."
    if len(rows) < len(recent.names):
        caption += f" These are the {len(rows)} of {len(recent.names):,} that were slowest in some run."
    # The rows have decimal indices, and Lustre's names hexadecimal ones.
    own = (event for event in events if any(one.subject == judgement.subject for one in event.members))
    known = {one.name: name_of(one) for event in own for one in event.suspects if one.label}
    if keys := [f"{name} is {known[name]}" for name in names if name in known]:
        caption += f" Target {listing(keys, 6)}."
    across = axis("") | {"type": "date", "tickangle": 0, "hoverformat": "%Y-%m-%d %H:%M"}
    return [
        Figure("Targets by time", caption, *ratio_map(names, columns, ratios, "target", across), wide=True)
    ]

"""A series in one row of a table."""

from dataclasses import dataclass

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import format_metric
from longpole._features.watch.series import Series

RUNS_A_SPARKLINE = 60


@dataclass(frozen=True)
class SeriesRow:
    series: Series
    latest: str
    usual: str
    sparkline: str


def series_row(series: Series) -> SeriesRow:
    recent = series.values[-RUNS_A_SPARKLINE:]
    recent = recent[np.isfinite(recent)]
    latest = format_metric(recent[-1], series.unit) if len(recent) else "-"
    usual = format_metric(series.regions[-1].center, series.unit) if series.regions else "-"
    return SeriesRow(series, latest, usual, _sparkline(recent))


def _sparkline(values: Floats) -> str:
    """The points of a line in a square of 100."""
    if len(values) < 2:
        return ""
    # At least a tenth of the level fills the height, so that a steady series looks steady.
    span = max(np.ptp(values), abs(values.max()) / 10) or 1
    heights = 50 - 90 * (values - (values.max() + values.min()) / 2) / span
    return " ".join(f"{100 * at / (len(values) - 1):.1f},{y:.0f}" for at, y in enumerate(heights.tolist()))

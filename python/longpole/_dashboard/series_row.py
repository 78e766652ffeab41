"""A series in one row of a table."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import format_metric
from longpole._features.watch.series import Series

RUNS_A_SPARKLINE = 60


@dataclass(frozen=True)
class SeriesRow:
    series: Series
    latest: str
    time: datetime | None
    """Of ``latest``."""
    usual: str
    sparkline: str


def series_row(series: Series) -> SeriesRow:
    if not series.n:
        return SeriesRow(series, "-", None, "-", "")
    last, recent = series.newest, series.values[-RUNS_A_SPARKLINE:]
    return SeriesRow(
        series,
        format_metric(series.values[last], series.unit),
        series.timeline.at(last).time,
        format_metric(usual_level(series), series.unit) if series.regions else "-",
        _sparkline(recent[np.isfinite(recent)]),
    )


def usual_level(series: Series) -> float:
    """A change that is not yet confirmed has made no new normal."""
    if series.changes and series.changes[-1].state == "unconfirmed":
        return series.changes[-1].before
    if series.regions:
        return series.regions[-1].center
    return float(np.median(series.values[np.isfinite(series.values)][: (series.n + 1) // 2]))


def _sparkline(values: Floats) -> str:
    """The points of a line in a square of 100."""
    if len(values) < 2:
        return ""
    # At least a tenth of the level fills the height, so that a steady series looks steady.
    span = max(np.ptp(values), abs(values.max()) / 10) or 1
    heights = 50 - 90 * (values - (values.max() + values.min()) / 2) / span
    return " ".join(f"{100 * at / (len(values) - 1):.1f},{y:.0f}" for at, y in enumerate(heights.tolist()))

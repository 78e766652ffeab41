"""The control chart: figure 1 of the application-kernel paper."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import metric_unit
from longpole._features.watch.series import RUN_STATES, Change, Judgement, RunState, Series
from longpole._features.watch.text import name_of, state_name
from longpole._features.watch.wording import percent
from longpole._render.blocks import Figure
from longpole._render.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    RUST,
    Trace,
    axis,
    label,
    numbers,
)

MOST_LABELS = 12
_LOOKS: dict[RunState, tuple[str, str]] = {
    "in_control": (BLUE, "circle"),
    "under_performing": (RUST, "diamond"),
    "over_performing": (GREEN, "square"),
    "out_of_control": (ORANGE, "diamond"),
    "unjudged": (GREY, "circle"),
}
_VERDICT_COLOURS = {"worse": RUST, "better": GREEN, "changed": ORANGE}


def control_chart(series: Series, judgement: Judgement, shown: slice = slice(None)) -> Figure:
    """Each run's point has its id as ``customdata``. ``shown`` chooses the runs, by index."""
    chart = _Chart(series, range(judgement.runs)[shown])
    changes = [one for one in (*series.changes, *series.tails) if one.index in chart.runs]
    traces = [*chart.regions(), *chart.points(), *chart.drifts(changes), *chart.marks(judgement)]
    direction = f" {series.better.capitalize()} is better." if series.better else ""
    layout = {
        "xaxis": (axis("") | {"type": "date"} if chart.dated else axis("run")) | {"anchor": "free"},
        "yaxis": axis(f"{series.name} ({chart.unit})" if chart.unit else series.name) | {"domain": [0.08, 1]},
        # A strip under the chart, for what has a time but no value.
        "yaxis2": {"domain": [0, 0.07], "visible": False, "fixedrange": True, "range": [-1, 1]},
        "shapes": [shape for change in changes for shape in chart.onset(change)],
        "annotations": [chart.size(change, place) for place, change in enumerate(changes[-MOST_LABELS:])],
    }
    caption = f"The band is the control region, and a vertical line a change.{direction}"
    return Figure(name_of(series), caption, [trace for trace in traces if trace["x"]], layout, wide=True)


class _Chart:
    def __init__(self, series: Series, runs: range) -> None:
        self.series, self.runs, self.timeline = series, runs, series.timeline
        self.indices = np.array(runs, dtype=np.intp)
        self.dated = bool(np.isfinite(self.timeline.times[self.indices]).all())
        values = series.values[self.indices]
        known = np.abs(values[np.isfinite(values)])
        self.factor, self.unit = metric_unit(float(np.median(known)) if len(known) else 0, series.unit)

    def x(self, run: int) -> str | int:
        run = min(max(int(run), self.runs[0]), self.runs[-1])
        return (
            datetime.fromtimestamp(self.timeline.times[run]).isoformat(" ", "seconds") if self.dated else run
        )

    def y(self, values: Floats | Sequence[float]) -> list[float | None]:
        return numbers(np.asarray(values) * self.factor)

    def _dots(self, name: str, runs: Iterable[int], marker: dict[str, Any]) -> Trace:
        chosen = [int(run) for run in runs]
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "marker": marker,
            "x": [self.x(run) for run in chosen],
            "y": self.y(self.series.values[chosen]),
            "customdata": [self.timeline.ids[run] for run in chosen],
            "hovertemplate": f"%{{x}}<br>%{{y:.4~g}} {label(self.unit)}<extra>{name}</extra>",
        }

    def regions(self) -> Iterator[Trace]:
        visible = [
            one for one in self.series.regions if one.last >= self.runs.start and one.first < self.runs.stop
        ]
        for region in visible if self.runs else ():
            left, right = self.x(region.first), self.x(region.last + 1)
            common = {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "legendgroup": "region"}
            yield common | {
                "name": "control region",
                "showlegend": region is visible[0],
                "x": [left, right, right, left],
                "y": self.y([region.low, region.low, region.high, region.high]),
                "fill": "toself",
                "fillcolor": "rgba(0,114,178,0.12)",
                "line": {"width": 0},
            }
            centre = {
                "x": [left, right],
                "y": self.y([region.center] * 2),
                "line": {"color": BLUE, "width": 1},
            }
            yield common | centre | {"showlegend": False}

    def points(self) -> Iterator[Trace]:
        states = self.series.state_codes[self.indices]
        has_value = np.isfinite(self.series.values[self.indices])
        size = 7 if len(self.runs) <= 100 else 5
        for state, (colour, symbol) in _LOOKS.items():
            runs = self.indices[has_value & (states == RUN_STATES.index(state))]
            yield self._dots(state_name(state), runs, {"color": colour, "symbol": symbol, "size": size})
        extremes = [one.index for one in self.series.extremes if one.index in self.runs]
        yield self._dots("extreme", extremes, {"color": INK, "symbol": "circle-open", "size": 12})

    def drifts(self, changes: Sequence[Change]) -> Iterator[Trace]:
        for change in changes:
            if change.until and change.until.index in self.runs:
                ends = {"x": [self.x(change.index), self.x(change.until.index)]}
                look = {"mode": "lines", "line": {"color": INK, "width": 2}, "showlegend": False}
                yield (
                    {"type": "scatter", "y": self.y([change.before, change.after]), "hoverinfo": "skip"}
                    | ends
                    | look
                )

    def marks(self, judgement: Judgement) -> Iterator[Trace]:
        failed = self.indices[self.timeline.failed[self.indices]]
        trace = self._dots("failed", failed, {"color": RED, "symbol": "x", "size": 8})
        yield trace | {"y": [0] * len(failed), "yaxis": "y2", "hovertemplate": "%{x}<extra>failed</extra>"}
        changes = [one for one in judgement.environment_changes if one.index in self.runs]
        marker = {"color": PINK, "symbol": "triangle-up", "size": 11}
        yield self._dots("environment changed", (one.index for one in changes), marker) | {
            "y": [0] * len(changes),
            "yaxis": "y2",
            "text": ["<br>".join(label(item.name) for item in one.differences[:8]) for one in changes],
            "hovertemplate": "%{x}<br>%{text}<extra>environment changed</extra>",
        }

    def onset(self, change: Change) -> Iterator[dict[str, Any]]:
        colour, tall = _VERDICT_COLOURS[change.verdict], {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        if change.earliest < change.latest:
            window = {"type": "rect", "x0": self.x(change.earliest), "x1": self.x(change.latest)}
            yield tall | window | {"fillcolor": colour, "opacity": 0.08, "line": {"width": 0}}
        dash = "dot" if change.state == "unconfirmed" else "solid"
        line = {"type": "line", "x0": self.x(change.index), "x1": self.x(change.index)}
        yield tall | line | {"line": {"color": colour, "width": 1.5, "dash": dash}}

    def size(self, change: Change, place: int) -> dict[str, Any]:
        late = change.index > self.runs.start + 0.85 * len(self.runs)
        return {
            "text": f"{change.kind} {percent(change.change_percent)}",
            "x": self.x(change.index),
            "xanchor": "right" if late else "left",
            "y": 1,
            "yref": "paper",
            "yanchor": "top",
            "yshift": -18 * (place % 2),
            "showarrow": False,
            "bgcolor": "rgba(255,255,255,0.8)",
            "font": {"color": _VERDICT_COLOURS[change.verdict]},
        }

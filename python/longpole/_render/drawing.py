"""Colours, axes and traces in plotly's JSON, so that every figure looks the same."""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from longpole._base.samples import Floats
from longpole._base.units import readable_unit

Trace = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
INK, GREY, RED = "#1f2933", "#9aa5b1", "#d62728"
BLUE, ORANGE, GREEN, PINK, SKY, RUST = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
FAMILY_COLOURS = {
    **{"splice": BLUE, "gev": ORANGE, "powerlaw": GREEN, "lognormal": PINK, "gamma": SKY, "weibull": RUST},
    **{
        "gumbel": "#8c6d31",
        "exponential": "#7b4173",
        "normal": "#637939",
        "cauchy": "#393b79",
        "uniform": GREY,
    },
}


MAX_TICKS = 9


@dataclass(frozen=True)
class TimeAxis:
    """Shows values in a readable unit, on a logarithmic scale if they span a wide range."""

    low: float
    high: float
    factor: float
    unit: str
    logarithmic: bool

    @staticmethod
    def spanning(low: float, high: float, unit: str | None, widest_linear: float = 8.0) -> "TimeAxis":
        middle = math.sqrt(low * high) if low > 0 else high
        return TimeAxis(low, high, *readable_unit(middle, unit), low > 0 and high > widest_linear * low)

    def padded(self, below: float, above: float) -> "TimeAxis":
        """With margins that are these shares of its length."""
        if self.logarithmic:
            ratio = self.high / self.low
            return replace(self, low=self.low / ratio**below, high=self.high * ratio**above)
        length = (self.high - self.low) or abs(self.high) or 1.0
        return replace(self, low=self.low - below * length, high=self.high + above * length)

    def layout(self, what: str = "response time") -> dict[str, Any]:
        title = f"{what} ({self.unit})" if self.unit else what
        return axis(title, self.logarithmic, (self.low * self.factor, self.high * self.factor))

    def grid(self, points: int = 300) -> Floats:
        return (np.geomspace if self.logarithmic else np.linspace)(self.low, self.high, points)


def axis(title: str, logarithmic: bool = False, shown: tuple[float, float] | None = None) -> dict[str, Any]:
    """A logarithmic axis needs its ``shown`` range, to choose its ticks."""
    layout: dict[str, Any] = {"title": {"text": label(title), "standoff": 8}, "automargin": True}
    layout |= {"gridcolor": "#e9edf1", "zeroline": False, "showline": True, "linecolor": GREY}
    layout |= {"ticks": "outside", "tickcolor": GREY, "exponentformat": "SI", "minexponent": 6}
    if logarithmic and shown:
        ticks = _logarithmic_ticks(*shown)
        texts = [
            f"{tick:,.10g}" if 1e-3 <= tick < 1e7 else f"{tick:.0e}".replace("e-0", "e-") for tick in ticks
        ]
        layout |= {"type": "log", "tickvals": ticks, "ticktext": texts, "minorloglabels": "complete"}
    if shown:
        layout["range"] = [math.log10(end) if logarithmic else float(end) for end in shown]
    return layout


def _logarithmic_ticks(low: float, high: float) -> list[float]:
    """The finest round numbers that leave room for their labels."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [
            tick for power in decades for step in steps if low <= (tick := float(f"{step}e{power}")) <= high
        ]
        if len(ticks) <= MAX_TICKS:
            break
    return ticks[:: math.ceil(len(ticks) / MAX_TICKS) or 1]


def label(text: str) -> str:
    """Plotly reads tags and links in its labels."""
    return html.escape(text, quote=False)


def numbers(values: ArrayLike) -> list[float | None]:
    return [
        float(f"{value:.7g}") if math.isfinite(value) else None for value in np.asarray(values, dtype=float)
    ]


def line(name: str, x: ArrayLike, y: ArrayLike, colour: str, width: float = 2, dash: str = "solid") -> Trace:
    return _trace(name, x, y) | {"mode": "lines", "line": {"color": colour, "width": width, "dash": dash}}


def dots(
    name: str, x: ArrayLike, y: ArrayLike, colour: str, size: float = 4, symbol: str = "circle"
) -> Trace:
    return _trace(name, x, y) | {
        "mode": "markers",
        "marker": {"color": colour, "size": size, "symbol": symbol},
    }


def band(name: str, x: Floats, low: Floats, high: Floats, colour: str) -> Trace:
    known = np.isfinite(low) & np.isfinite(high)
    outline = _trace(name, np.r_[x[known], x[known][::-1]], np.r_[low[known], high[known][::-1]])
    red, green, blue = bytes.fromhex(colour[1:])
    fill = {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.15)"}
    return outline | fill | {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}


def ratio_map(
    rows: Sequence[str], columns: Sequence[str], ratios: Floats, of_rows: str, across: dict[str, Any]
) -> tuple[list[Trace], dict[str, Any]]:
    """Traces and layout of a heat map that is pale at 1, red for what is slower, and grey without data."""
    down = axis(of_rows) | {"type": "category", "autorange": "reversed", "dtick": 1}
    layout: dict[str, Any] = {"xaxis": across | {"showgrid": False}, "yaxis": down | {"showgrid": False}}
    layout |= {"plot_bgcolor": "#cbd2d9", "height": max(300, 150 + 15 * len(rows))}
    return [_ratio_cells(rows, columns, ratios)], layout


def _ratio_cells(rows: Sequence[str], columns: Sequence[str], ratios: Floats) -> Trace:
    ticks = (0.25, 0.5, 1, 2, 4)
    return {
        "type": "heatmap",
        "x": [label(name) for name in columns],
        "y": [label(name) for name in rows],
        "z": [numbers(row) for row in np.log2(np.maximum(ratios, ticks[0])).round(2)],
        "customdata": [numbers(row) for row in ratios],
        "hovertemplate": "%{y}, %{x}: %{customdata:.2f}×<extra></extra>",
        "hoverongaps": False,
        "zmin": -2,
        "zmax": 2,
        "colorscale": [[0, BLUE], [0.5, "#f5f7fa"], [0.75, ORANGE], [1, "#b2182b"]],
        "colorbar": {
            "tickvals": numbers(np.log2(ticks)),
            "ticktext": [f"{tick:g}×" for tick in ticks],
            # Above the map, since a phone has no width to spare.
            **{"orientation": "h", "thickness": 8, "lenmode": "pixels", "len": 220, "outlinewidth": 0},
            **{"x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        },
    }


def one_curve(name: str, traces: Iterable[Trace]) -> list[Trace]:
    """Parts that share one entry of the legend, which hides them all."""
    parts = [trace | {"name": label(name), "legendgroup": name} for trace in traces if trace["x"]]
    return [part | {"showlegend": part is parts[0]} for part in parts]


def _trace(name: str, x: ArrayLike, y: ArrayLike) -> Trace:
    return {
        "type": "scatter",
        "name": label(name),
        "showlegend": bool(name),
        "x": numbers(x),
        "y": numbers(y),
    }


def telling_ranks(n: int, middle: int = 300) -> NDArray[np.intp]:
    """A few hundred ranks that draw the same curve as all ``n``: even steps, and every one at the ends."""
    from_end = np.geomspace(1, n, 150).astype(np.intp) - 1
    return np.unique(np.r_[np.linspace(0, n - 1, middle).astype(np.intp), from_end, n - 1 - from_end])

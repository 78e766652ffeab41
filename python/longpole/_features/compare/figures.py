"""The figures of ``compare``."""

from collections.abc import Sequence

import numpy as np

from longpole._base.samples import Floats
from longpole._base.units import metric_unit
from longpole._features.compare import text as compare_text
from longpole._features.compare.result import Comparison, MetricComparison
from longpole._render.blocks import Figure
from longpole._render.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    Trace,
    axis,
    dots,
    label,
    numbers,
    telling_ranks,
)

MAX_DOTS = 2000
_VERDICT_COLOURS = {"worse": RED, "better": GREEN, "changed": ORANGE, "no evidence": GREY}


def box_plot(comparison: Comparison, metric: MetricComparison) -> Figure:
    factor, unit = metric_unit(metric.before.median, metric.unit)
    before, after = metric.before.values * factor, metric.after.values * factor
    low, high = min(before.min(), after.min()), max(before.max(), after.max())
    logarithmic = bool(low > 0 and high > 30 * low)
    change = compare_text.shown_change(comparison, metric)
    which = (
        "Every value is a dot" if max(len(before), len(after)) <= MAX_DOTS else "Dots thin out in the middle"
    )
    sides = {"tickvals": [1, 0], "ticktext": ["before", "after"], "showgrid": False, "fixedrange": True}
    return Figure(
        f"{metric.name}: {compare_text.signed(change.value)}%, {compare_text.verdict(metric)}",
        f"{which}. Box: the quartiles. Dashed: the mean.",
        [*_box(before, 1, BLUE), *_box(after, 0, ORANGE)],
        {
            "xaxis": axis(unit, logarithmic, (low / 1.2, high * 1.2) if logarithmic else None),
            "yaxis": axis("", shown=(-0.5, 1.5)) | sides,
            "showlegend": False,
            "height": 240,
        },
    )


def _box(values: Floats, place: int, colour: str) -> list[Trace]:
    """The quartiles are worked out here, so that the page need not hold millions of samples."""
    first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
    near = values[(values >= first - 1.5 * (third - first)) & (values <= third + 1.5 * (third - first))]
    marks = {"q1": first, "median": median, "q3": third, "mean": values.mean()}
    marks |= {"lowerfence": near.min(initial=first), "upperfence": near.max(initial=third)}
    box = {"type": "box", "orientation": "h", "y": [place], "width": 0.6, "hoverinfo": "skip"}
    box |= {name: numbers([value]) for name, value in marks.items()}
    box |= {"line": {"color": colour, "width": 1.5}, "fillcolor": f"{colour}22"}
    shown = values if len(values) <= MAX_DOTS else np.sort(values)[telling_ranks(len(values))]
    # Steps of the golden ratio spread the dots evenly, and the same way each time.
    heights = place + 0.4 * ((np.arange(len(shown)) * 0.618034 + 0.5) % 1 - 0.5)
    return [box, dots("", shown, heights.round(2), colour, 6) | {"opacity": 0.7, "hoverinfo": "x"}]


def changes(comparison: Comparison, metrics: Sequence[MetricComparison]) -> Figure:
    traces = []
    for verdict, colour in _VERDICT_COLOURS.items():
        rows = [row for row, metric in enumerate(metrics) if compare_text.verdict(metric) == verdict]
        if not rows:
            continue
        estimates = [compare_text.shown_change(comparison, metrics[row]) for row in rows]
        value, low, high = np.array([(each.value, each.low, each.high) for each in estimates], dtype=float).T
        bars = {
            "array": numbers(high - value),
            "arrayminus": numbers(value - low),
            "color": colour,
            "width": 0,
        }
        traces.append(dots(verdict, value, rows, colour, 9) | {"error_x": bars, "hoverinfo": "x"})
    names = {
        "tickvals": list(range(len(metrics))),
        "ticktext": [label(metric.name[:90]) for metric in metrics],
    }
    return Figure(
        "Change of each mean",
        "With 95% intervals, each for its metric alone. The colour is the corrected verdict.",
        traces,
        {
            "xaxis": axis("change (%)") | {"zeroline": True, "zerolinecolor": INK, "rangemode": "tozero"},
            "yaxis": axis("", shown=(len(metrics) - 0.5, -0.5)) | names,
            "height": max(240, 100 + 22 * len(metrics)),
        },
        wide=len(metrics) > 6 or max(len(metric.name) for metric in metrics) > 30,
    )

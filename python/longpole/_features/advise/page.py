"""The page of ``advise``."""

import numpy as np

from longpole._base.wording import quantile_name
from longpole._features.advise import text
from longpole._features.advise.result import Advice
from longpole._render.blocks import Figure, Section
from longpole._render.drawing import BLUE, ORANGE, TimeAxis, axis, band, line, numbers, one_curve
from longpole._render.page import Page
from longpole._render.phrases import source_names


def page(advice: Advice) -> Page:
    layouts = Section("Every layout", [_time_by_stripe_count(advice), text.table(advice.candidates)])
    title = f"Striping advice from {source_names(advice.sources)}"
    return Page(title, [*text.summary(advice), layouts])


def _time_by_stripe_count(advice: Advice) -> Figure:
    candidates = sorted(text.best_of_each_count(advice), key=lambda candidate: candidate.stripe_count)
    counts = np.array([candidate.stripe_count for candidate in candidates], dtype=float)
    values = [time.value for candidate in candidates for time in candidate.quantiles.values()]
    times = TimeAxis.spanning(min(values), max(values), "s").padded(0.1, 0.2)
    traces = []
    for level, colour in zip(candidates[0].quantiles, (BLUE, ORANGE), strict=True):
        series = [candidate.quantiles[level] for candidate in candidates]
        value, low, high = np.array([(q.value, q.low, q.high) for q in series], dtype=float).T * times.factor
        curve = line("", counts, value, colour) | {"mode": "lines+markers"}
        traces += one_curve(quantile_name(level), [curve, band("", counts, low, high, colour)])
    ticks = {"tickvals": numbers(counts), "ticktext": [f"{count:g}" for count in counts]}
    return Figure(
        "Time against stripe count",
        "More stripes share the bytes, but the job waits for the slowest of more targets. "
        "The bands are 95% intervals.",
        traces,
        {
            "xaxis": axis("stripe count", True, (counts[0] / 1.2, counts[-1] * 1.2)) | ticks,
            "yaxis": times.layout("time"),
        },
    )

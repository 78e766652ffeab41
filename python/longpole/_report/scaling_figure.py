"""The slowest of N against N."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from longpole._base.results import Estimate
from longpole._models.predicting import GroupPrediction, quantile_name
from longpole._models.predictor import QUANTILES
from longpole._report.blocks import Figure
from longpole._report.drawing import BLUE, GREY, ORANGE, TimeAxis, axis, band, dots, line


def slowest_of_n(
    group: GroupPrediction,
    unit: str | None,
    measured: Mapping[int, Mapping[str, Estimate]] | None = None,
    fewest: int = 1,
) -> Figure:
    """``measured`` holds the quantiles of the slowest of each N that was really run. The curves start at
    ``fewest``."""
    question = replace(group._question, probabilities=QUANTILES, deadline=None)
    counts = np.geomspace(max(question.stragglers + 1, fewest), 4 * max(question.requests, 16), 30).round()
    counts = np.union1d(counts, [question.requests])
    answers = [group._predictor.answer(replace(question, requests=int(n))).quantiles for n in counts]
    values = [quantile.value for answer in answers for quantile in answer.values()]
    values += [quantile.value for quantiles in (measured or {}).values() for quantile in quantiles.values()]
    times = TimeAxis.spanning(min(values), max(values), unit).padded(0.08, 0.25)

    traces = []
    for level, colour in zip(map(str, QUANTILES), (BLUE, ORANGE), strict=True):
        series = [answer[level] for answer in answers]
        value, low, high = np.array([(q.value, q.low, q.high) for q in series], dtype=float).T * times.factor
        within = sum(quantile.basis != "extrapolated" for quantile in series)
        joint = max(within - 1, 0)
        traces += [
            band("", counts, low, high, colour),
            line(quantile_name(level), counts[:within], value[:within], colour),
            line("" if within else quantile_name(level), counts[joint:], value[joint:], colour, dash="dash"),
        ]
        if measured:
            real = [quantiles[level].value * times.factor for quantiles in measured.values()]
            traces.append(
                dots("measured" if colour == BLUE else "", list(measured), real, colour, 10, "diamond")
            )

    asked = {
        "type": "line",
        "x0": question.requests,
        "x1": question.requests,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
    }
    return Figure(
        "Slowest of N",
        "Predicted for independent requests, with 95% intervals; dashed where it is extrapolated."
        + " Diamonds are rounds that were really run." * bool(measured),
        traces,
        {
            "xaxis": axis(
                "N, the number of parallel requests",
                True,
                (min([counts[0], *(measured or ())]) / 1.2, counts[-1]),
            ),
            "yaxis": times.layout("wait"),
            "shapes": [asked | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        },
    )

"""The slowest of N against N."""

import numpy as np

from longpole._base.wording import quantile_name
from longpole._features.predict.prediction import GroupPrediction
from longpole._models.predictor import QUANTILES
from longpole._models.storage.slowest import Slowest
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, GREY, ORANGE, TimeAxis, axis, band, dots, line, one_curve


def slowest_of_n(group: GroupPrediction, unit: str | None) -> Figure:
    question, slowest = group.question, group.predictor
    # Rounds from other hosts, or that waited for more requests, would not lie on the answer's curve.
    is_as_measured = (
        isinstance(slowest, Slowest)
        and not question.stragglers
        and group.asked_nodes in (None, slowest.model.top.hosts)
    )
    measured = slowest.measured if isinstance(slowest, Slowest) and is_as_measured else {}
    most = 4 * max(question.requests, 16, *(count // 4 for count in measured))
    counts = np.geomspace(question.stragglers + 1, most, 30 if group.independent else 14).round()
    counts = np.union1d(counts, [question.requests, *measured])
    answers = [group.quantiles_for(int(count)) for count in counts]
    values = [quantile.value for answer in answers for quantile in answer.values()]
    times = TimeAxis.spanning(min(values), max(values), unit).padded(0.08, 0.25)

    traces, rounds = [], []
    for level, colour in zip(map(str, QUANTILES), (BLUE, ORANGE), strict=True):
        series = [answer[level] for answer in answers]
        value, low, high = np.array([(q.value, q.low, q.high) for q in series], dtype=float).T * times.factor
        within = max((at + 1 for at, one in enumerate(series) if one.basis != "extrapolated"), default=0)
        joint = max(within - 1, 0)
        parts = [
            line("", counts[:within], value[:within], colour),
            line("", counts[joint:], value[joint:], colour, dash="dash"),
            band("", counts, low, high, colour),
        ]
        traces += one_curve(quantile_name(level), parts)
        # A few rounds have no 99th percentile to show.
        real = {n: of[level].value * times.factor for n, of in measured.items() if of[level].high}
        rounds.append(dots("", list(real), list(real.values()), colour, 10, "diamond"))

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
        f"The wait{' if the requests do not slow each other' * group.independent}, with 95% intervals; "
        "dashed where it is extrapolated." + " Diamonds are rounds that were really run." * bool(measured),
        [*traces, *one_curve("measured", rounds)],
        {
            "xaxis": axis(
                "N, the number of parallel requests",
                True,
                (counts[0] / 1.2, counts[-1]),
            ),
            "yaxis": times.layout("wait"),
            "shapes": [asked | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        },
    )

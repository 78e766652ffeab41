"""Figures that set groups side by side."""

from collections.abc import Iterator, Sequence

from longpole._features.fit.run import GroupFit
from longpole._models.groups import describe
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, GREY, INK, ORANGE, axis, dots, label

MAX_BARS = 48


def across_groups(groups: Sequence[GroupFit]) -> Iterator[Figure]:
    keys = [group.key for group in groups]
    names = [label(describe(key, keys) or "samples") for key in keys]
    yield _skewness_and_kurtosis(groups, names)
    shares = {
        name: 100 * group.models["splice"].params["tail_share"]
        for name, group in zip(names, groups, strict=True)
        if "splice" in group.models
    }
    if shares:
        yield _shares(dict(list(shares.items())[:MAX_BARS]), len(shares))


def _skewness_and_kurtosis(groups: Sequence[GroupFit], names: Sequence[str]) -> Figure:
    known = {"uniform": (0, 1.8), "normal": (0, 3), "Gumbel": (1.1395, 5.4), "exponential": (2, 9)}
    skewness, kurtosis = zip(
        *((group.summary.skewness, group.summary.kurtosis) for group in groups), strict=True
    )
    x, y = zip(*known.values(), strict=True)
    landmarks = dots("", x, y, INK, 8, "cross") | {"mode": "markers+text", "textposition": "middle right"}
    return Figure(
        "Skewness against kurtosis",
        "The further a group lies from the normal and the uniform, the less an average says about it.",
        [landmarks | {"text": list(known)}, dots("groups", skewness, kurtosis, BLUE, 9) | {"text": names}],
        {"xaxis": axis("skewness"), "yaxis": axis("kurtosis", True, (1.0, 1.5 * max(*kurtosis, *y)))},
    )


def _shares(tails: dict[str, float], total: int) -> Figure:
    bar = {"type": "bar", "orientation": "h", "y": list(tails)}
    traces = [
        bar | {"name": "head", "x": [100 - share for share in tails.values()], "marker": {"color": GREY}},
        bar | {"name": "tail", "x": list(tails.values()), "marker": {"color": ORANGE}},
    ]
    return Figure(
        "Head and tail shares",
        f"The first {len(tails)} of {total:,} groups." if total > len(tails) else "",
        traces,
        {
            "barmode": "stack",
            "bargap": 0.2 if len(tails) > 3 else 0.7,
            "xaxis": axis("% of samples", shown=(0, 100)),
            "yaxis": axis("") | {"type": "category", "autorange": "reversed", "ticks": ""},
        },
    )

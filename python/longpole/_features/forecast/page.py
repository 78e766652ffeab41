"""The page of ``forecast``."""

import itertools
from pathlib import Path

import numpy as np

from longpole._features.forecast import text
from longpole._features.forecast.result import Forecast
from longpole._render.blocks import Figure, Section
from longpole._render.drawing import BLUE, GREEN, ORANGE, PINK, RED, RUST, SKY, TimeAxis, axis, line
from longpole._render.page import Page


def page(forecast: Forecast) -> Page:
    blocks = [*text.summary(forecast), Section("The whole distribution", [_chances(forecast)])]
    title = f"Forecast of {Path(forecast.trace).name}"
    return Page(title, blocks)


def _chances(forecast: Forecast) -> Figure:
    curves = {system.name: np.array(system.curve).T for system in forecast.systems}
    shown = np.hstack(
        [*(times for times, _ in curves.values()), [forecast.deadline] * bool(forecast.deadline)]
    )
    span = TimeAxis.spanning(shown.min(), shown.max(), "s").padded(0.05, 0.05)
    rarest = 100 * min(chances[-1] for _, chances in curves.values())
    colours = itertools.cycle((BLUE, ORANGE, GREEN, PINK, SKY, RUST))
    lines = [
        line(name, times * span.factor, 100 * chances, next(colours))
        for name, (times, chances) in curves.items()
    ]
    if forecast.deadline:
        lines.append(line("deadline", [forecast.deadline * span.factor] * 2, [rarest, 100], RED, dash="dot"))
    layout = {
        "xaxis": span.layout("running time"),
        "yaxis": axis("runs that take longer (%)", True, (rarest, 100)),
    }
    caption = "The further a curve leans to the right, the more a wall-time limit must allow for the tail."
    return Figure("The chance of running longer", caption, lines, layout, wide=True)

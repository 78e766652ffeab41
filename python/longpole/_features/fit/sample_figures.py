"""Figures of one group's samples against its models."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from longpole._base.samples import Floats
from longpole._features.fit.run import GroupFit, Model
from longpole._models.distribution import Distribution
from longpole._models.families import NAMES
from longpole._models.groups import Group
from longpole._render import drawing
from longpole._render.blocks import Figure
from longpole._render.drawing import FAMILY_COLOURS, GREY, INK, RED, TimeAxis, Trace, axis, dots, line

STRETCHES = 300
SCATTERED = 1500


def time_series(group: Group, unit: str | None, limit: tuple[str, float] | None = None) -> Figure:
    values = group.values
    when = np.arange(1.0, len(values) + 1) if group.starts is None else group.starts
    times = TimeAxis.spanning(values.min(), max(values.max(), limit[1] if limit else -np.inf), unit).padded(
        0.05, 0.05
    )
    stretches = np.array_split(np.arange(len(values)), min(STRETCHES, len(values)))
    peaks = [rows[values[rows].argmax()] for rows in stretches]
    scattered = np.random.default_rng(0).choice(len(values), min(SCATTERED, len(values)), replace=False)
    shown = np.union1d(peaks, scattered)
    longer = np.array_split(np.arange(len(values)), max(min(40, len(values) // 10), 1))
    medians = np.array([(when[rows].mean(), np.median(values[rows])) for rows in longer])
    traces = [
        dots("samples", when[shown], values[shown] * times.factor, GREY, 3.5),
        line("running median", medians[:, 0], medians[:, 1] * times.factor, INK),
    ]
    if limit:
        traces.append(line(limit[0], when[[0, -1]], [limit[1] * times.factor] * 2, RED, 1.5, "dash"))
    thinned = " Thinned at random, keeping the slowest of each stretch." * (len(shown) < len(values))
    x_axis = axis("sample" if group.starts is None else "seconds into the run")
    return Figure(
        "Over time",
        f"A steady system gives a level band.{thinned}",
        traces,
        {"xaxis": x_axis, "yaxis": times.layout()},
    )


class SampleFigures:
    def __init__(self, group: GroupFit, unit: str | None) -> None:
        self._group, self._unit = group, unit
        self._sorted = np.sort(group.data.values)
        ranks = drawing.telling_ranks(group.n)
        self._shown, self._levels = self._sorted[ranks], (ranks + 1) / (group.n + 1)
        leading = dict.fromkeys([group.best or "", "splice", "gev"])
        self._leading = [group.models[name] for name in leading if name in group.models]

    def main(self) -> list[Figure]:
        return [time_series(self._group.data, self._unit), self._histogram(), self._tail()]

    def diagnostic(self) -> Iterator[Figure]:
        if not self._leading:
            return
        yield self._probabilities()
        extreme = (self._group.models.get(name) for name in ("gev", "gumbel"))
        if model := next((model for model in extreme if model and model.band), None):
            yield self._return_levels(model)
        whole = {model.family: model for model in self._group.models.values() if model.n == self._group.n}
        yield self._cdfs("Distribution against every model", self._sorted, whole.items(), 0.0, 1.0)
        if splice := self._group.models.get("splice"):
            yield from self._head_and_tail(splice)

    def _histogram(self) -> Figure:
        n = self._group.n
        low, high = self._sorted[n // 1000], self._sorted[n - 1 - n // 200]
        low, high = (low, high) if high > low else (self._sorted[0], self._sorted[-1])
        times = TimeAxis.spanning(low, high, self._unit)
        bins = int(np.clip(np.sqrt(n), 10, 70))
        edges = times.grid(bins + 1)
        if step := self._group.summary.coarse_step:
            # Bins of whole timer steps, or some would catch two readings and others none.
            step *= np.ceil((high - low) / step / bins)
            edges = np.arange(low, high + 1.5 * step, step) - self._group.summary.coarse_step / 2
            times = replace(times, low=edges[0], high=edges[-1], logarithmic=False)
        shares = 100 * np.histogram(self._sorted, edges)[0] / n
        bars = line("samples", np.repeat(edges, 2) * times.factor, np.r_[0, np.repeat(shares, 2), 0], GREY, 1)
        x = times.grid(400)
        width = x * np.log(edges[1] / edges[0]) if times.logarithmic else edges[1] - edges[0]
        curves = [self._curve(model, x * times.factor, 100 * model.pdf(x) * width) for model in self._leading]
        beyond = np.count_nonzero(self._sorted > edges[-1])
        return Figure(
            "Histogram and fitted density",
            f"The slowest {beyond:,} lie off to the right; the tail plot shows them." if beyond else "",
            [bars | {"fill": "tozeroy", "fillcolor": "#dde3e9"}, *curves],
            {"xaxis": times.layout(), "yaxis": axis("% of samples in a bin", shown=(0, 1.25 * shares.max()))},
        )

    def _tail(self) -> Figure:
        low, high = self._sorted[self._group.n // 20], self._sorted[-1]
        low = low if high > low else self._sorted[0]
        times = TimeAxis.spanning(low, high, self._unit, widest_linear=3).padded(0, 0.08)
        x = times.grid()
        traces = [dots("samples", self._shown * times.factor, 1 - self._levels, INK)]
        for model in self._leading:
            share = np.where(x >= model.params.get("xmin", -np.inf), model.n / self._group.n, np.nan)
            traces.append(self._curve(model, x * times.factor, share * model.sf(x)))
        chance = axis("share of samples that take longer", True, (0.3 / self._group.n, 1.3))
        caption = (
            "A power law is a straight line here."
            if times.logarithmic
            else "An exponential tail is straight."
        )
        return Figure("Tail", caption, traces, {"xaxis": times.layout(), "yaxis": chance})

    def _probabilities(self) -> Figure:
        traces = [line("", [0, 1], [0, 1], GREY, 1)]
        for model in self._leading:
            below = 1 - model.n / self._group.n
            fitted = below + (1 - below) * model.cdf(self._shown)
            traces.append(dots(NAMES[model.family], self._levels, fitted, FAMILY_COLOURS[model.family], 3.5))
        layout = {"xaxis": axis("empirical probability"), "yaxis": axis("model probability")}
        return Figure("Probability plot", "A model that fits follows the diagonal.", traces, layout)

    def _return_levels(self, model: Model) -> Figure:
        reduced = np.array([at for at, _ in model.band])
        level, low, high = np.array([(end.value, end.low, end.high) for _, end in model.band], dtype=float).T
        observed = -np.log(-np.log(self._levels))
        reach = np.interp(observed, reduced, high - level)
        outside = np.abs(self._shown - model.ppf(self._levels)) > reach
        times = TimeAxis.spanning(self._sorted[0], self._sorted[-1], self._unit).padded(0.05, 0.3)
        period, shown, colour = np.exp(reduced), self._shown * times.factor, drawing.BLUE
        floor = self._sorted[0] / 10 if times.logarithmic else -np.inf
        traces = [
            drawing.band(
                "95% band", period, np.maximum(low, floor) * times.factor, high * times.factor, colour
            ),
            line(NAMES[model.family], period, level * times.factor, colour),
            dots("samples", np.exp(observed[~outside]), shown[~outside], INK),
            dots("outside the band", np.exp(observed[outside]), shown[outside], RED),
        ]
        return Figure(
            "Return levels",
            "The time that one sample in so many exceeds. The band is the uncertainty of the curve, "
            "so even a true model leaves some samples outside it.",
            traces,
            {
                "xaxis": axis("return period (samples)", True, (period[0], period[-1])),
                "yaxis": times.layout(),
            },
        )

    def _head_and_tail(self, splice: Model) -> Iterator[Figure]:
        head, tail = np.split(self._sorted, [np.searchsorted(self._sorted, splice.params["pivot"], "right")])
        joint = 1 - splice.params["tail_share"]
        heads = [
            (part.family, Distribution("splice", splice.params, part, splice.tail)) for part in splice.heads
        ]
        tails = [
            (part.family, Distribution("splice", splice.params, splice.head, part)) for part in splice.tails
        ]
        yield self._cdfs("Head against its candidates", head, heads, 0.0, joint)
        yield self._cdfs("Tail against its candidates", tail, tails, joint, 1.0)

    def _cdfs(
        self, title: str, values: Floats, models: Iterable[tuple[str, Distribution]], start: float, end: float
    ) -> Figure:
        """``values`` are the part of the sample between the probabilities ``start`` and ``end``."""
        ranks = drawing.telling_ranks(len(values))
        low, high = values[0], values[len(values) - 1 - len(values) // 200]
        high = high if high > low else values[-1]
        times = TimeAxis.spanning(low, high, self._unit)
        x = times.grid()
        traces = [dots("samples", values[ranks] * times.factor, (ranks + 1) / len(values), INK, 3.5)]
        for family, model in models:
            share = (model.cdf(x) - start) / (end - start)
            traces.append(line(NAMES[family], x * times.factor, share, FAMILY_COLOURS[family], 1.5))
        return Figure(title, "", traces, {"xaxis": times.layout(), "yaxis": axis("cumulative share")})

    @staticmethod
    def _curve(model: Model, x: Floats, y: Floats) -> Trace:
        return line(NAMES[model.family], x, y, FAMILY_COLOURS[model.family])

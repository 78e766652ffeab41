"""How the probe's models moved over time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from longpole._base.results import Estimate
from longpole._base.runs import Run
from longpole._base.tables import csv_text
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.tail_models import SLOWEST_OF, TailModel, models_of
from longpole._dashboard.view import PageRequest, View
from longpole._dashboard.views.kernel import heading
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, GREY, ORANGE, RUST, TimeAxis, Trace, axis, line, numbers, one_curve

MOST_RUNS = 24
Dated = Sequence[tuple[Run, TailModel]]


def tails(request: PageRequest, key: str) -> View:
    store, kernel = request.snapshot.store, request.snapshot.kernel(key)
    timeline = kernel.judgement.timeline
    chosen = _chosen(kernel)
    by_kind: dict[str, list[tuple[Run, TailModel]]] = {}
    for run in (store.run(str(timeline.ids[index])) for index in chosen):
        for model in models_of(store, run):
            by_kind.setdefault(model.kind, []).append((run, model))
    context = {
        "kinds": [(kind, list(_figures(request, dated)), dated) for kind, dated in by_kind.items()],
        "left_out": int(np.sum(~timeline.failed)) - len(chosen),
        "slowest_of": SLOWEST_OF,
    }
    every = [each for dated in by_kind.values() for each in dated]
    return View("tails.html", "Tail models", context, partial(_csv, kernel, every), kernel=kernel)


def _chosen(kernel: Kernel) -> list[int]:
    """Every run, or else the first, the last, the worst of each stretch and the worst of all."""
    good = np.flatnonzero(~kernel.judgement.timeline.failed)
    if len(good) <= MOST_RUNS:
        return list(good)
    slowness = np.ones(kernel.judgement.runs)
    for series in kernel.series:
        if series.better == "smaller" and series.n and not kernel.subject.is_incidental(series.name):
            slowness = np.fmax(slowness, series.values / (np.nanmedian(series.values) or 1))
    # A step that is a power of two keeps choosing the same runs as more arrive, so their models are reused.
    step = 1 << ((len(good) - 1) // MOST_RUNS).bit_length()
    peaks = [runs[slowness[runs].argmax()] for runs in np.split(good, range(step, len(good), step))]
    worst = good[np.argsort(-slowness[good], kind="stable")[: MOST_RUNS // 2]]
    return sorted({good[0], good[-1], *peaks, *worst})


def _figures(request: PageRequest, dated: Dated) -> Iterator[Figure]:
    def over_time(
        name: str, of: Callable[[TailModel], Estimate | None], colour: str, factor: float = 1
    ) -> Trace:
        known = [(run, estimate) for run, model in dated if (estimate := of(model))]
        ends = np.array([(each.value, each.low, each.high) for _, each in known], dtype=float)
        value, low, high = ends.reshape(-1, 3).T * factor
        bars = {
            "array": numbers(high - value),
            "arrayminus": numbers(value - low),
            "thickness": 1,
            "width": 0,
        }
        return line(name, [], value, colour, 1.5) | {
            "mode": "lines+markers",
            "x": [f"{run.time.astimezone():%Y-%m-%d %H:%M:%S}" for run, _ in known if run.time],
            "error_y": bars,
            "customdata": [run.id if request.has_page(run.id) else None for run, _ in known],
        }

    models = [model for _, model in dated]
    low, high = min(m.median.value for m in models), max(max(m.slowest.value, m.times[0]) for m in models)
    times = TimeAxis.spanning(low, high, "s").padded(0.08, 0.08)
    dates = axis("") | {"type": "date" if len(dated) > 1 else "category"}
    yield Figure(
        "From the median to the slowest",
        f"The slowest of {SLOWEST_OF} is predicted from each run's model.",
        [
            over_time("median", lambda model: model.median, BLUE, times.factor),
            over_time("99th percentile", lambda model: model.p99, ORANGE, times.factor),
            over_time(f"slowest of {SLOWEST_OF}", lambda model: model.slowest, RUST, times.factor),
        ],
        {"xaxis": dates, "yaxis": times.layout()},
        wide=True,
    )
    yield Figure(
        "Shape of the tail",
        "The GEV's shape. Above zero the tail is heavy, and the slowest of N grows quickly with N.",
        [over_time("", lambda model: model.shape, BLUE)],
        {
            "xaxis": dates,
            "yaxis": axis("shape") | {"zeroline": True, "zerolinecolor": GREY, "rangemode": "tozero"},
        },
    )

    def curves(name: str, some: Sequence[TailModel], colour: str, width: float) -> list[Trace]:
        return one_curve(
            name, (line("", one.times * times.factor, one.shares, colour, width) for one in some)
        )

    tails = [
        *curves("runs between", models[1:-1], "#cbd2d9", 1),
        *curves("first run", models[:-1][:1], BLUE, 2),
        *curves("newest run", models[-1:], RUST, 2),
    ]
    shares = axis("share that takes longer", True, (0.7 / max(model.n for model in models), 1.3))
    yield Figure("Each run's tail", "As measured.", tails, {"xaxis": times.layout(), "yaxis": shares})


def _csv(kernel: Kernel, dated: Dated) -> str:
    """Every run with what it measured, and a row for each of its models, if it was fitted."""
    names, ends = ("median", "p99", "slowest", "shape"), {"": "value", "_low": "low", "_high": "high"}
    columns = ["requests", "n", "model", "ks", *(name + end for name in names for end in ends)]
    cells: dict[str | None, list[list[object]]] = {}
    for run, model in dated:
        estimates = (getattr(getattr(model, name), end, None) for name in names for end in ends.values())
        cells.setdefault(run.id, []).append([model.kind, model.n, model.name, model.ks, *estimates])
    timeline = kernel.judgement.timeline
    rows = [
        [run.time, run.run, *fitted, *(float(series.values[run.index]) for series in kernel.series)]
        for run in map(timeline.at, np.flatnonzero(~timeline.failed).tolist())
        for fitted in cells.get(run.run, [[None] * len(columns)])
    ]
    return csv_text([["time", "run", *columns, *map(heading, kernel.series)], *rows])

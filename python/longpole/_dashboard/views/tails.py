"""How the probe's models moved over time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from longpole._base.results import Estimate
from longpole._base.runs import Run
from longpole._base.tables import csv_text
from longpole._dashboard.tail_models import SLOWEST_OF, TailModel, models_of
from longpole._dashboard.view import PageRequest, View
from longpole._render.blocks import Figure
from longpole._render.drawing import BLUE, GREY, ORANGE, RUST, TimeAxis, Trace, axis, line, numbers

MOST_RUNS = 24
Dated = Sequence[tuple[Run, TailModel]]


def tails(request: PageRequest, key: str) -> View:
    store, kernel = request.snapshot.store, request.snapshot.kernel(key)
    timeline = kernel.judgement.timeline
    good = np.flatnonzero(~timeline.failed)
    # A step that is a power of two keeps choosing the same runs as more arrive, so their models are reused.
    step = 1 << (max(len(good) - 1, 0) // MOST_RUNS).bit_length()
    by_kind: dict[str, list[tuple[Run, TailModel]]] = {}
    for run in (store.run(str(timeline.ids[index])) for index in np.union1d(good[::step], good[-1:])):
        for model in models_of(store, run):
            by_kind.setdefault(model.kind, []).append((run, model))
    context = {
        "kinds": [(kind, list(_figures(request, dated)), dated) for kind, dated in by_kind.items()],
        "step": step,
        "slowest_of": SLOWEST_OF,
    }
    every = [each for dated in by_kind.values() for each in dated]
    return View("tails.html", "Tail models", context, partial(_csv, every), kernel=kernel)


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
    styles = {0: ("first run", BLUE, 2), len(models) - 1: ("newest run", RUST, 2)}
    curves = [
        line(name, model.times * times.factor, model.shares, colour, width)
        for place, model in sorted(enumerate(models), key=lambda item: item[0] in styles)
        for name, colour, width in [styles.get(place, ("", "#cbd2d9", 1))]
    ]
    shares = axis("share that takes longer", True, (0.7 / max(model.n for model in models), 1.3))
    yield Figure("Each run's tail", "As measured.", curves, {"xaxis": times.layout(), "yaxis": shares})


def _csv(dated: Dated) -> str:
    names = ("median", "p99", "slowest", "shape")
    header = ["time", "run", "requests", "n", "model", "ks"]
    header += [name + end for name in names for end in ("", "_low", "_high")]
    rows = [
        [run.time, run.id, model.kind, model.n, model.name, model.ks]
        + [getattr(getattr(model, name), end, None) for name in names for end in ("value", "low", "high")]
        for run, model in dated
    ]
    return csv_text([header, *rows])

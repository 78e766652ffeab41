"""One kernel, and each of its series."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
from werkzeug.exceptions import NotFound

from longpole._base.runs import SAMPLES
from longpole._base.tables import csv_text
from longpole._dashboard import addresses
from longpole._dashboard.series_row import series_row
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.view import Pager, PageRequest, View
from longpole._dashboard.views.compare import RUNS_A_SIDE
from longpole._features.watch.figures import control_chart
from longpole._features.watch.series import Series
from longpole._features.watch.target_map import target_map
from longpole._render.blocks import Figure

RUNS_A_CHART = 1000
NEWEST = 10
"""Of events, changes and extreme runs."""


def kernel(request: PageRequest, key: str) -> View:
    kernel = request.snapshot.kernel(key)
    leading = kernel.leading
    context = {
        "chart": leading and _chart(request, kernel, leading, _pager(kernel, leading, 1)),
        "target_map": target_map(kernel.judgement),
        "series_rows": [series_row(series) for series in kernel.series],
        "newest": NEWEST,
        "has_samples": _has_samples(request, kernel),
        "middle": kernel.listing.first + (kernel.listing.last - kernel.listing.first) / 2,
        "runs": RUNS_A_SIDE,
    }
    data = partial(_csv, kernel, kernel.series)
    return View("kernel.html", str(kernel.subject), context, data, kernel=kernel)


def series(request: PageRequest, key: str, metric: str, page: int) -> View:
    kernel = request.snapshot.kernel(key)
    series = next((each for each in kernel.series if addresses.slug(each.name) == metric), None)
    if series is None:
        raise NotFound("This kernel has no such metric.")
    pager = _pager(kernel, series, page)
    shown = range(pager.total)[_oldest_first(pager)]
    changes = [each for each in (*series.changes, *series.tails) if each.index in shown]
    context = {
        "series": series,
        "chart": _chart(request, kernel, series, pager),
        "pager": pager,
        "changes": sorted(changes, key=lambda change: -change.index),
        "extremes": [each for each in reversed(series.extremes) if each.index in shown][:NEWEST],
    }
    return View("series.html", series.name, context, partial(_csv, kernel, [series], shown), kernel=kernel)


def _has_samples(request: PageRequest, kernel: Kernel) -> bool:
    timeline = kernel.judgement.timeline
    good = np.flatnonzero(~timeline.failed)
    return any(SAMPLES in request.snapshot.store.files(str(timeline.ids[index])) for index in good[-3:])


def _pager(kernel: Kernel, series: Series, page: int) -> Pager:
    return Pager(page, RUNS_A_CHART, len(series.values), partial(addresses.series, kernel.key, series.name))


def _oldest_first(pager: Pager) -> slice:
    return slice(pager.total - pager.shown.stop, pager.total - pager.shown.start)


def _chart(request: PageRequest, kernel: Kernel, series: Series, pager: Pager) -> Figure:
    figure = control_chart(series, kernel.judgement, _oldest_first(pager))
    traces: list[Any] = list(figure.traces)
    which = "a run"
    if request.excerpt:
        for trace in (trace for trace in traces if "customdata" in trace):
            trace["customdata"] = [run if request.has_page(run) else None for run in trace["customdata"]]
        which = "a run" if request.has_page(series.timeline.ids[0]) else "a recent run"
    caption = f"{figure.caption} Drag to zoom, and click {which} to open it."
    return replace(figure, traces=traces, caption=caption, wide=True, layout={**figure.layout, "height": 420})


def _csv(kernel: Kernel, chosen: Sequence[Series], shown: range | None = None) -> str:
    timeline = kernel.judgement.timeline
    states = [chosen[0].states()] if len(chosen) == 1 else []

    def rows() -> Iterator[Sequence[object]]:
        names = [f"{series.name} ({series.unit})" if series.unit else series.name for series in chosen]
        yield "time", "run", *names, *["state"] * len(states)
        for at in shown or range(len(timeline.ids)):
            moment = datetime.fromtimestamp(timeline.times[at]).astimezone().isoformat()
            values = [float(series.values[at]) for series in chosen]
            yield moment, timeline.ids[at], *values, *(each[at] for each in states)

    return csv_text(rows())

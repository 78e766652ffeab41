"""One kernel, and each of its series."""

import math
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
from longpole._features.watch.series import Extreme, Series
from longpole._features.watch.target_map import target_map
from longpole._render.blocks import Figure

RUNS_A_CHART = 1000
NEWEST = 10
"""Of events, changes and extreme runs."""


def kernel(request: PageRequest, key: str) -> View:
    kernel = request.snapshot.kernel(key)
    leading = kernel.leading
    context = {
        "chart": leading and chart(request, kernel, leading, slice(-RUNS_A_CHART, None)),
        "target_map": target_map(kernel.judgement, kernel.events),
        "series_rows": [series_row(series) for series in kernel.series],
        "newest": NEWEST,
        "has_samples": _has_samples(request, kernel),
        "middle": kernel.listing.first + (kernel.listing.last - kernel.listing.first) / 2,
        "runs": RUNS_A_SIDE,
    }
    data = partial(values_csv, kernel, kernel.series)
    return View("kernel.html", str(kernel.subject), context, data, kernel=kernel)


def series(request: PageRequest, key: str, metric: str, page: int) -> View:
    kernel = request.snapshot.kernel(key)
    series = series_of(kernel, metric)
    pager = Pager(page, RUNS_A_CHART, len(series.values), partial(addresses.series, key, series.name))
    shown = range(pager.total)[_oldest_first(pager)]
    changes = [each for each in (*series.changes, *series.tails) if each.index in shown]
    context = {
        "series": series,
        "chart": chart(request, kernel, series, _oldest_first(pager)),
        "changes": sorted(changes, key=lambda change: -change.index),
        "extremes": sorted((each for each in series.extremes if each.index in shown), key=_worst_first)[
            :NEWEST
        ],
    }
    return View(
        "series.html", series.name, context, partial(values_csv, kernel, [series]), kernel=kernel, pager=pager
    )


def series_of(kernel: Kernel, metric: str) -> Series:
    for series in kernel.series:
        if addresses.slug(series.name) == metric:
            return series
    raise NotFound("This kernel has no such metric.")


def _has_samples(request: PageRequest, kernel: Kernel) -> bool:
    timeline = kernel.judgement.timeline
    good = np.flatnonzero(~timeline.failed)
    return any(SAMPLES in request.snapshot.store.files(str(timeline.ids[index])) for index in good[-3:])


def _worst_first(extreme: Extreme) -> tuple[bool, float]:
    return extreme.verdict == "better", -abs(extreme.change_percent or math.inf)


def _oldest_first(pager: Pager) -> slice:
    return slice(pager.total - pager.shown.stop, pager.total - pager.shown.start)


def chart(request: PageRequest, kernel: Kernel, series: Series, shown: slice) -> Figure:
    figure = control_chart(series, kernel.judgement, shown)
    traces: list[Any] = list(figure.traces)
    if request.excerpt:
        for trace in (trace for trace in traces if "customdata" in trace):
            trace["customdata"] = [run if request.has_page(run) else None for run in trace["customdata"]]
    return replace(figure, traces=traces, layout={**figure.layout, "height": 420})


def heading(series: Series) -> str:
    return f"{series.name} ({series.unit})" if series.unit else series.name


def values_csv(kernel: Kernel, chosen: Sequence[Series]) -> str:
    timeline = kernel.judgement.timeline
    states = [chosen[0].states()] if len(chosen) == 1 else []

    def rows() -> Iterator[Sequence[object]]:
        yield "time", "run", *map(heading, chosen), *["state"] * len(states)
        for at in range(len(timeline.ids)):
            moment = datetime.fromtimestamp(timeline.times[at]).astimezone().isoformat()
            values = [float(series.values[at]) for series in chosen]
            yield moment, timeline.ids[at], *values, *(each[at] for each in states)

    return csv_text(rows())

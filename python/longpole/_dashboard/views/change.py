"""One change of one series: its chart, and the runs at the levels before and after it."""

from functools import partial

import numpy as np
from werkzeug.exceptions import NotFound

from longpole._base.units import format_metric
from longpole._dashboard import addresses
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.view import PageRequest, View
from longpole._dashboard.views import kernel as kernel_views
from longpole._dashboard.views.compare import moment_in
from longpole._dashboard.views.runs import RUNS_A_PAGE
from longpole._dashboard.views.sides import Sides, comparison_context, runs_csv
from longpole._features.watch.result import Member
from longpole._features.watch.series import Change, Series
from longpole._features.watch.wording import movement
from longpole._render.blocks import Table
from longpole._render.phrases import percent


def address_of(kernel: Kernel, member: Member) -> str:
    """The page that shows one part of an event."""
    if member.metric and member.time:
        return addresses.change(kernel.key, member.metric, member.kind, member.time)
    if member.target:
        return addresses.kernel(kernel.key)
    return addresses.runs(kernel.key, 1 + (kernel.judgement.runs - 1 - member.index) // RUNS_A_PAGE)


def change(request: PageRequest, key: str, metric: str, kind: str, at: str) -> View:
    kernel = request.snapshot.kernel(key)
    series = kernel_views.series_of(kernel, metric)
    change = _nearest(series, kind, moment_in(at).timestamp())
    sides = Sides(kernel, [series], *_levels(series, change))
    half = kernel_views.RUNS_A_CHART // 2
    around = slice(max(change.index - half, 0), (change.until or change).index + half)
    context = {
        "series": series,
        "change": change,
        "words": movement(change, series.name, series.unit),
        "chart": kernel_views.chart(request, kernel, series, around),
        "sides": [sides],
        "tail": _bad_runs(sides, change) if kind == "tail" else None,
        **({} if kind == "tail" else comparison_context(sides.compared(request))),
    }
    title = f"{change.kind.capitalize()} in {series.name}"
    return View("change.html", title, context, partial(runs_csv, [sides]), "events", kernel=kernel)


def _nearest(series: Series, kind: str, seconds: float) -> Change:
    """More runs may have moved its date, or made a drift of a step, since the address was noted."""

    def distance(change: Change) -> float:
        return float(abs(series.timeline.times[change.index] - seconds))

    if found := min(series.tails if kind == "tail" else series.changes, key=distance, default=None):
        return found
    raise NotFound("This metric has no such change.")


def _levels(series: Series, change: Change) -> tuple[slice, slice]:
    """Each ends at the next change, and neither holds a drift."""
    others = series.tails if change.kind == "tail" else series.changes
    ends = [
        (one.recovered if one.kind == "tail" else one.until) or one
        for one in others
        if one.index < change.index
    ]
    starts = [one.index for one in others if one.index > change.index]
    starts += [change.recovered.index] if change.kind == "tail" and change.recovered else []
    before = slice(max((one.index for one in ends), default=0), change.index + bool(change.until))
    return before, slice((change.until or change).index, min(starts, default=None))


def _bad_runs(sides: Sides, change: Change) -> Table:
    """A tail grows by more bad runs, which a comparison of means need not show."""
    (series,) = sides.series
    sign, word = (1, "above") if change.after > change.before else (-1, "below")
    rows = [["", "runs", f"{word} {format_metric(change.before, series.unit)}", "share", "worst"]]
    for name, window in sides.windows:
        values = sign * series.values[window][np.isfinite(series.values[window])]
        bad = int(np.sum(values > sign * change.before))
        if len(values):
            worst = format_metric(sign * values.max(), series.unit)
            rows.append([name, f"{len(values):,}", f"{bad:,}", percent(bad / len(values)), worst])
    return Table(rows, "<>>>>")

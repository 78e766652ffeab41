"""Before and after a moment, for one kernel or for all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone

import numpy as np
from werkzeug.exceptions import BadRequest, NotFound

from longpole._base.errors import InputError
from longpole._base.runs import Subject
from longpole._base.tables import csv_text
from longpole._base.times import format_moment
from longpole._dashboard import addresses
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.view import PageRequest, View
from longpole._features.compare import text as compare_text
from longpole._features.compare.export import as_csv
from longpole._features.compare.measurements import Evidence, Measurement, tally_of
from longpole._features.compare.page import comparison_blocks
from longpole._features.compare.run import compare_sides
from longpole._features.compare.verdicts import Threshold
from longpole._features.watch.series import Series

RUNS_A_SIDE = 30
MAX_KERNELS = 25
SUGGESTIONS = 15
_TOGETHER = Subject("One metric of each kernel")


def choice(request: PageRequest) -> View:
    moments = {event.time: event.summary for event in request.snapshot.events[:SUGGESTIONS] if event.time}
    moments = dict.fromkeys(request.excerpt.moments if request.excerpt else (), "") | moments
    middle = next(iter(moments), request.snapshot.newest or datetime.now())
    context = {"moments": sorted(moments.items(), reverse=True), "middle": middle, "runs": RUNS_A_SIDE}
    rows = [("time", "event"), *moments.items()]
    return View("choice.html", "Before and after", context, lambda: csv_text(rows), "compare")


def comparison(request: PageRequest, key: str, at: str) -> View:
    try:
        moment = datetime.strptime(at, addresses.MOMENT).replace(tzinfo=timezone.utc)
    except ValueError:
        raise NotFound("That is no date.") from None
    runs = request.query.get("runs", str(RUNS_A_SIDE))
    if not (runs.isdecimal() and len(runs) < 7 and int(runs) >= 2):
        raise BadRequest("The number of runs on each side is from 2 to 999,999.")
    kernel = None if key == addresses.ALL else request.snapshot.kernel(key)
    spanning = (
        [] if kernel else [k for k in request.snapshot.kernels if k.listing.first < moment <= k.listing.last]
    )
    shown = spanning[:MAX_KERNELS]
    sides = _of_one(request, kernel, moment, int(runs)) if kernel else _of_several(shown, moment, int(runs))
    try:
        result = compare_sides(*sides, Threshold())
    except InputError:
        result = None
    context = {
        "moment": moment,
        "runs": int(runs),
        "kernels": shown,
        "left_out": len(spanning) - len(shown),
        "headline": result and compare_text.headline(result),
        "legend": result and compare_text.legend(result),
        "comparison": result,
        "blocks": list(comparison_blocks(result)) if result else [],
    }
    title = f"Before and after {format_moment(moment)}"
    return View(
        "compare.html", title, context, lambda: as_csv(result) if result else "", "compare", kernel=kernel
    )


def _windows(kernel: Kernel, moment: datetime, runs: int) -> tuple[slice, slice]:
    split = int(np.searchsorted(kernel.judgement.timeline.times, moment.timestamp()))
    return slice(max(0, split - runs), split), slice(split, split + runs)


def _measured(chosen: Sequence[Series], window: slice) -> Iterator[Measurement]:
    for series in chosen:
        values = series.values[window]
        if len(good := values[np.isfinite(values) & ~series.timeline.failed[window]]):
            yield Measurement(series.subject, series.name, good, series.unit, series.better)


def _of_one(request: PageRequest, kernel: Kernel, moment: datetime, runs: int) -> tuple[Evidence, Evidence]:
    def side(window: slice) -> Evidence:
        newest = (
            request.snapshot.store.run(str(id)) for id in reversed(kernel.judgement.timeline.ids[window])
        )
        environment = next((run.environment for run in newest if run.status != "failed"), {})
        tally = tally_of(kernel.subject, "run", kernel.judgement.timeline.failed[window])
        return Evidence(
            "", list(_measured(kernel.series, window)), {kernel.subject: environment}, tallies=[tally]
        )

    before, after = map(side, _windows(kernel, moment, runs))
    return before, after


def _of_several(kernels: Sequence[Kernel], moment: datetime, runs: int) -> tuple[Evidence, Evidence]:
    """Each kernel's metric is chosen blind. Choosing the one that moved most would make chance look real."""
    sides: tuple[list[Measurement], list[Measurement]] = [], []
    for kernel in kernels:
        for side, window in zip(sides, _windows(kernel, moment, runs), strict=True):
            side += [
                replace(each, subject=_TOGETHER, name=f"{each.name} of {each.subject}")
                for each in _measured([kernel.headline] if kernel.headline else [], window)
            ]
    return Evidence("", sides[0]), Evidence("", sides[1])

"""Before and after a moment, for one kernel or for all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from functools import partial

import numpy as np
from werkzeug.exceptions import NotFound

from longpole._base.errors import InputError
from longpole._base.tables import csv_text
from longpole._base.times import format_moment, parse_moment
from longpole._dashboard import addresses
from longpole._dashboard.snapshot import Kernel, Snapshot
from longpole._dashboard.view import PageRequest, View
from longpole._dashboard.views.sides import Sides, compared_together, comparison_context, runs_csv
from longpole._features.compare.export import as_csv
from longpole._features.watch.series import Series

RUNS_A_SIDE = 30
MAX_KERNELS = 25
SUGGESTIONS = 15


def choice(request: PageRequest) -> View:
    """The form, which also takes back its own bad values."""
    snapshot, query, mistake = request.snapshot, request.query, None
    events = [event for event in snapshot.events[:SUGGESTIONS] if event.time]
    moment = events[0].time if events else snapshot.newest or datetime.now()
    if "at" in query:
        try:
            moment = _moment(query["at"])
            chosen_address(snapshot, query)
        except InputError as error:
            mistake = str(error)
    context = {
        "events": events,
        "key": query.get("kernel"),
        "moment": moment,
        "runs": query.get("runs", RUNS_A_SIDE),
        "mistake": mistake,
    }
    rows = [("time", "event"), *((event.time, event.summary) for event in events)]
    status = 400 if mistake else 200
    return View("choice.html", "Before and after", context, lambda: csv_text(rows), "compare", status=status)


def chosen_address(snapshot: Snapshot, form: Mapping[str, str]) -> str:
    key, moment = form.get("kernel", addresses.ALL), _moment(form.get("at", ""))
    if key != addresses.ALL and key not in (kernel.key for kernel in snapshot.kernels):
        raise InputError("The store has no such kernel.")
    _runs_a_side(form)
    return addresses.comparison(key, moment)


def _moment(text: str | datetime) -> datetime:
    if not 1900 < (moment := parse_moment(text)).year < 9000:
        raise InputError(f"No run is from the year {moment.year}.")
    return moment


def _runs_a_side(form: Mapping[str, str]) -> int:
    runs = form.get("runs", str(RUNS_A_SIDE))
    if not (runs.isdecimal() and len(runs) < 7 and int(runs) >= 2):
        raise InputError("The number of runs on each side is from 2 to 999,999.")
    return int(runs)


def moment_in(address: str) -> datetime:
    try:
        return _moment(datetime.strptime(address, addresses.MOMENT).replace(tzinfo=timezone.utc))
    except (ValueError, InputError):
        raise NotFound("That is no date.") from None


def comparison(request: PageRequest, key: str, at: str) -> View:
    moment = moment_in(at)
    try:
        runs = _runs_a_side(request.query)
    except InputError:
        return choice(replace(request, query={**request.query, "kernel": key, "at": moment.isoformat()}))

    def sides_of(kernel: Kernel, series: Sequence[Series]) -> Sides:
        split = int(np.searchsorted(kernel.judgement.timeline.times, moment.timestamp()))
        return Sides(kernel, series, slice(max(0, split - runs), split), slice(split, split + runs))

    kernel = None if key == addresses.ALL else request.snapshot.kernel(key)
    if kernel:
        every = [sides_of(kernel, kernel.series)]
        result = every[0].compared(request)
    else:
        # Each kernel's metric is chosen blind. Choosing the one that moved most would make chance look real.
        spanning = (one for one in request.snapshot.kernels if one.listing.first < moment <= one.listing.last)
        every = [sides_of(one, [one.headline]) for one in spanning if one.headline]
        result = compared_together(every[:MAX_KERNELS])

    def csv() -> str:
        whole = compared_together(every) if len(every) > MAX_KERNELS else result
        return as_csv(whole) if whole else ""

    context = {
        "moment": moment,
        "runs": runs,
        "sides": every[:MAX_KERNELS],
        "left_out": len(every[MAX_KERNELS:]),
    }
    title = f"Before and after {format_moment(moment)}"
    return View(
        "compare.html",
        title,
        context | comparison_context(result),
        csv,
        "compare",
        kernel=kernel,
        runs_csv=partial(runs_csv, every),
    )

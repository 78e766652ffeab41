"""What is wrong now, how each kernel did each day, and every event."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial

from longpole._base.tables import csv_text
from longpole._dashboard import addresses
from longpole._dashboard.days import days_until, row_of
from longpole._dashboard.series_row import series_row
from longpole._dashboard.snapshot import Kernel, Snapshot
from longpole._dashboard.view import Pager, PageRequest, View
from longpole._dashboard.views.schedule import delays
from longpole._features.watch.result import Event

KERNELS_A_PAGE = 25
EVENTS_A_PAGE = 20
EVENTS_UP_FRONT = 5


def overview(request: PageRequest, page: int = 1) -> View:
    snapshot = request.snapshot
    pager = Pager(page, KERNELS_A_PAGE, len(snapshot.kernels), addresses.overview)
    days = days_until(snapshot.newest) if snapshot.newest else []
    shown = snapshot.kernels[pager.shown]
    pressing = [event for event in snapshot.events if event.state == "open"]
    context = {
        "pressing": pressing,
        "delays": list(delays(request)),
        "up_front": EVENTS_UP_FRONT,
        "others": snapshot.events[len(pressing) :][:EVENTS_UP_FRONT],
        "days": days,
        "rows": [(kernel, list(_cells(request, kernel, days))) for kernel in shown],
        "series_rows": [(kernel, series_row(series)) for kernel in shown if (series := kernel.leading)],
        "pager": pager,
    }
    return View("overview.html", "Overview", context, lambda: csv_text(_map_rows(snapshot)))


def _cells(request: PageRequest, kernel: Kernel, days: Sequence[date]) -> Iterator[tuple[str, str, str]]:
    """Class, tooltip and link. There are so many that the template would be slow to work them out."""
    for when, day in zip(days, row_of(kernel, days), strict=True):
        if day is None:
            yield "", "", ""
        else:
            address = addresses.run(str(day.run)) if request.has_page(day.run) else ""
            yield day.state + " few" * day.few, f"{when}: {day.words}", address


def _map_rows(snapshot: Snapshot) -> Iterator[Sequence[object]]:
    yield "kernel", "day", "state", "runs", "failed"
    days = days_until(snapshot.newest) if snapshot.newest else []
    for kernel in snapshot.kernels:
        for when, day in zip(days, row_of(kernel, days), strict=True):
            if day:
                yield str(kernel.subject), when, day.state, day.runs, day.failed


def events(request: PageRequest, page: int) -> View:
    every = request.snapshot.events
    pager = Pager(page, EVENTS_A_PAGE, len(every), addresses.events)
    context = {"events": every[pager.shown], "pager": pager}
    return View("events.html", "Events", context, partial(_events_csv, every[pager.shown]), "events")


def _events_csv(shown: Sequence[Event]) -> str:
    header = ["event", "state", "kind", "verdict", "time", "run", "kernel", "metric", "change_percent"]
    rows = [
        (event.id, m.state, m.kind, m.verdict, m.time, m.run, str(m.subject), m.name, m.change_percent)
        for event in shown
        for m in event.members
    ]
    return csv_text([header, *rows])

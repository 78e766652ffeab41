"""What is wrong now, how each kernel did each day, and every event."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from itertools import islice

from werkzeug.exceptions import NotFound

from longpole._base.tables import csv_text
from longpole._dashboard import addresses
from longpole._dashboard.concerns import headline
from longpole._dashboard.days import days_until, neighbours, row_of
from longpole._dashboard.series_row import series_row
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.view import Pager, PageRequest, View
from longpole._dashboard.views.schedule import delays
from longpole._features.watch.result import Event

KERNELS_A_PAGE = 25
EVENTS_A_PAGE = 20
EVENTS_UP_FRONT = 5


def overview(request: PageRequest, page: int = 1, until: str | None = None) -> View:
    snapshot, wanted = request.snapshot, request.query.get("filter", "")
    kernels = [one for one in snapshot.kernels if _matches(one, wanted)]
    today = (snapshot.newest or datetime.now()).astimezone().date()
    last = _day(until) if until else None
    # Only a server can filter what is on other pages.
    size = max(len(kernels), 1) if request.excerpt else KERNELS_A_PAGE
    pager = Pager(page, size, len(kernels), partial(addresses.overview, until=last))
    days, shown = days_until(last or today), kernels[pager.shown]
    pressing = [concern.event for concern in snapshot.concerns if concern.event]
    context = {
        "headline": headline(snapshot.concerns),
        "delays": list(delays(request)),
        "up_front": EVENTS_UP_FRONT,
        "most": EVENTS_A_PAGE,
        "others": list(
            islice((event for event in snapshot.events if event not in pressing), EVENTS_UP_FRONT)
        ),
        "wanted": wanted,
        "days": days,
        "calendars": [
            (name, addresses.overview(until=day if day < today else None))
            for name, day in zip(("Earlier", "Later"), neighbours(kernels, days), strict=True)
            if day
        ],
        "rows": [(kernel, list(_cells(request, kernel, days))) for kernel in shown],
        "series_rows": [(kernel, series_row(series)) for kernel in shown if (series := kernel.leading)],
    }
    title = f"Calendar until {last}" if last else "Overview"
    template = "calendar.html" if last else "overview.html"
    return View(template, title, context, lambda: csv_text(_map_rows(kernels, days)), pager=pager)


def _matches(kernel: Kernel, wanted: str) -> bool:
    return all(word in str(kernel.subject).lower() for word in wanted.lower().split())


def _day(text: str) -> date:
    with suppress(ValueError):
        if 1900 < (day := date.fromisoformat(text)).year < 9000:
            return day
    raise NotFound("That is no date.")


def _cells(request: PageRequest, kernel: Kernel, days: Sequence[date]) -> Iterator[tuple[str, str, str]]:
    """Class, tooltip and link. There are so many that the template would be slow to work them out."""
    for when, day in zip(days, row_of(kernel, days), strict=True):
        if day is None:
            yield "", "", ""
        else:
            address = addresses.run(str(day.run)) if request.has_page(day.run) else ""
            yield day.state + " few" * day.few, f"{when}: {day.words}", address


def _map_rows(kernels: Sequence[Kernel], days: Sequence[date]) -> Iterator[Sequence[object]]:
    yield "kernel", "day", "state", "runs", "failed"
    for kernel in kernels:
        for when, day in zip(days, row_of(kernel, days), strict=True):
            if day:
                yield str(kernel.subject), when, day.state, day.runs, day.failed


def events(request: PageRequest, page: int) -> View:
    every = request.snapshot.events
    pager = Pager(page, EVENTS_A_PAGE, len(every), addresses.events)
    context = {"events": every[pager.shown]}
    return View("events.html", "Events", context, partial(_events_csv, every), "events", pager=pager)


def _events_csv(shown: Sequence[Event]) -> str:
    header = [
        "event",
        "state",
        "kind",
        "verdict",
        "time",
        "run",
        "kernel",
        "metric",
        "change_percent",
        "now_percent",
    ]
    rows = [
        (
            event.id,
            m.state,
            m.kind,
            m.verdict,
            m.time,
            m.run,
            str(m.subject),
            m.name,
            m.change_percent,
            m.now_percent,
        )
        for event in shown
        for m in event.members
    ]
    return csv_text([header, *rows])

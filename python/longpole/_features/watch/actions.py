"""What people decide about a store: what is accepted, which period is normal, and what has ended."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.runs import Better
from longpole._features.watch.decisions import period_of
from longpole._features.watch.marks import Span
from longpole._features.watch.regions import FEWEST_RUNS
from longpole._features.watch.result import Event
from longpole._features.watch.run import watch
from longpole._features.watch.series import Series
from longpole._features.watch.staleness import Staleness
from longpole._features.watch.stored import ACCEPTANCE, REGION, REGION_VERSION, RETIREMENT, retirements
from longpole._store import Selection, Store


def accept(
    event: str | Event,
    *,
    store: StrPath | None = None,
    note: str | None = None,
    undo: bool = False,
    better: Better | None = None,
) -> tuple[Event, ...]:
    """Takes a regression for the new normal, and returns the events that it closed. ``undo`` reopens them.

    ``event`` is an event or its id. An id from an older report still works after the date has been refined.
    ``better`` is as it was for ``watch``.
    """
    opened = Store.existing(store)
    if isinstance(event, Event) and not event.run:
        raise InputError("only an event of a store can be accepted. Put the files there with import_runs.")
    events = [event] if isinstance(event, Event) else _events_at(event, opened, undo, better)
    for one in events:
        opened.append(ACCEPTANCE, {"mark": one.mark.to_data(), "accepted": not undo, "note": note})
    return tuple(events)


def _events_at(id: str, store: Store, accepted: bool, better: Better | None) -> list[Event]:
    run = store.run(id)
    assert run.time
    began = run.time.timestamp()
    spans = [Span(run.subject, topic, began, began) for topic in ("worse", "changed", "failures", "hung")]
    states = ("accepted",) if accepted else ("open", "unconfirmed")
    watched = watch(store=store.path, better=better, min_change=0)
    events = [
        event
        for event in watched.events
        if event.state in states or (not accepted and (event.state, event.verdict) == ("noted", "changed"))
    ]
    found = [event for event in events if event.id == run.id and event.verdict != "better"] or [
        event for event in events if any(mine.meets(span) for mine in event.mark.spans for span in spans)
    ]
    if not found:
        raise InputError(f"no {states[0]} regression began at run {run.id}. longpole watch lists the events.")
    return found


def set_region(
    since: datetime | str | None,
    until: datetime | str | None = None,
    *,
    store: StrPath | None = None,
    metrics: str | Sequence[str] = (),
    **selection: Any,
) -> tuple[Series, ...]:
    """Judges every run from ``since`` on by those before ``until``, or else by the first twenty.

    None for ``since`` goes back to automatic regions. Returns the series that it applies to, as they were.
    The ``selection`` of series is as for ``runs``.
    """
    if not Selection(**selection).takes_whole_subjects:
        raise InputError("a region belongs to whole series. Choose them without an environment or a status.")
    period = period_of(several(metrics), since, until)
    series = watch(store=store, metrics=metrics, **selection).series
    if period.since is not None and period.until is not None:
        series = tuple(one for one in series if _runs_within(one, period.since, period.until) >= FEWEST_RUNS)
        if not series:
            raise InputError(f"no series has {FEWEST_RUNS} good runs in that period. Choose a longer one.")
    subjects = [subject.to_dict() for subject in dict.fromkeys(one.subject for one in series)]
    Store(store).append(REGION, {"version": REGION_VERSION, "subjects": subjects, **vars(period)})
    return series


def retire(*, store: StrPath | None = None, **selection: Any) -> tuple[Series, ...]:
    """Declares that the series which have stopped did so on purpose, and returns them.

    The gate then passes without them, until they get a new value. The ``selection`` is as for ``runs``.
    """
    if not Selection(**selection).takes_whole_subjects:
        raise InputError(
            "only whole series are retired. Choose them without a period, environment or status."
        )
    opened = Store.existing(store)
    staleness = Staleness(time.time(), retired=retirements(opened))
    stopped = [
        some for whole in watch(store=store, **selection).subjects if (some := staleness.stopped(whole))
    ]
    if not stopped:
        raise InputError("none of these series has stopped.")
    for some in stopped:
        last = max(series.arrivals.last for series in some)
        opened.append(RETIREMENT, {"subject": some[0].subject.to_dict(), "last": last})
    return tuple(series for some in stopped for series in some)


def _runs_within(series: Series, since: float, until: float) -> int:
    times = series.timeline.times
    return int(np.sum((times >= since) & (times < until) & np.isfinite(series.values)))

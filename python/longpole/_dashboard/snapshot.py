"""The store and its judgement at one revision."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from werkzeug.exceptions import NotFound

from longpole._base.files import StrPath
from longpole._base.runs import Subject
from longpole._dashboard.concerns import Concern, Present, worst_first
from longpole._dashboard.public_store import PublicStore
from longpole._features.watch.events import events_of
from longpole._features.watch.result import Event, Watch
from longpole._features.watch.run import watch_store
from longpole._features.watch.series import Judgement, Series
from longpole._features.watch.stored import retirements
from longpole._features.watch.unknowns import SEEN
from longpole._store import Listing, Store


@dataclass(frozen=True)
class Kernel:
    """What users call a subject."""

    listing: Listing
    judgement: Judgement
    events: Sequence[Event]
    """Its own part of each."""
    concerns: Sequence[Concern]
    """The worst first."""

    @property
    def key(self) -> str:
        return self.listing.key

    @property
    def subject(self) -> Subject:
        return self.listing.subject

    @property
    def series(self) -> Sequence[Series]:
        return self.judgement.series

    @property
    def order(self) -> tuple[float, ...]:
        return self.concerns[0].order if self.concerns else (math.inf,)

    def state_of(self, series: Series) -> str:
        """That of its worst concern, or of one about whole runs, or else of its last run."""
        for concern in self.concerns:
            if concern.metric == series.name or (
                not concern.metric and concern.state not in ("open", "worse")
            ):
                return concern.state
        return series.latest

    @property
    def other_events(self) -> list[Event]:
        pressing = [concern.event for concern in self.concerns]
        return [event for event in self.events if event not in pressing]

    @property
    def headline(self) -> Series | None:
        """The series that stands for the kernel."""

        def is_lesser(series: Series) -> tuple[bool, bool]:
            return not series.better, self.subject.is_incidental(series.name)

        return min(self.series, key=is_lesser, default=None)

    @property
    def leading(self) -> Series | None:
        """The series of the worst concern, or else of the newest event, or else the headline."""
        names = [concern.metric for concern in self.concerns]
        names += [
            member.metric
            for event in self.events
            for member in event.members
            if member.subject == self.subject
        ]
        own = {series.name: series for series in self.series}
        return next((own[name] for name in names if name in own), self.headline)


def open_store(path: StrPath | None) -> Store:
    """A newcomer's store may be empty, or not begun. A named folder that is no store is a mistake."""
    store = PublicStore(path)
    is_empty = store.path.is_dir() and not any(store.path.iterdir())
    return store if is_empty or not path else PublicStore.existing(path)


def _kernels(listings: Sequence[Listing], watch: Watch, present: Present) -> Iterator[Kernel]:
    listing_of, shared = {each.subject: each for each in listings}, defaultdict(list)
    for event in watch.events:
        for subject in dict.fromkeys(member.subject for member in event.members):
            shared[subject].append(event)
    for whole in (whole for whole in watch.subjects if whole.subject in listing_of):
        events = _parts_of(shared[whole.subject], whole)
        concerns = worst_first([*present.of_events(events), *present.of_runs(whole)])
        yield Kernel(listing_of[whole.subject], whole, events, concerns)


def _parts_of(events: Sequence[Event], whole: Judgement) -> list[Event]:
    """An event that another kernel leads is told again from this one's runs, under the same id."""
    if all(event.members[0].subject == whole.subject for event in events):
        return list(events)
    return [
        event if event.members[0] == part.members[0] else replace(part, id=event.id)
        for part in events_of([whole])
        for event in events
        if part.members[0] in event.members
    ]


class Snapshot:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.revision = store.revision
        listings = store.subjects()
        watch = watch_store(store)
        self.events = watch.events
        self.warnings = store.warnings
        self.unknowns = [one for one in watch.gate.unknowns if one.code not in (*SEEN, "stale")]
        """Those that no concern stands for."""
        self.runs = sum(each.runs for each in listings)
        self.failed = sum(each.failed for each in listings)
        self.suspect = sum(int(whole.timeline.suspect.sum()) for whole in watch.subjects)
        self.newest: datetime | None = max((each.last for each in listings), default=None)

        self.present = Present(watch.subjects, retirements(store), self.newest)
        self.kernels = sorted(_kernels(listings, watch, self.present), key=lambda kernel: kernel.order)
        self.by_subject = {kernel.subject: kernel for kernel in self.kernels}
        self._by_key = {kernel.key: kernel for kernel in self.kernels}
        own = [one for kernel in self.kernels for one in kernel.concerns if not one.event]
        self.concerns = worst_first([*self.present.of_events(self.events), *own])

    def kernel(self, key: str) -> Kernel:
        if key not in self._by_key:
            raise NotFound("The store has no such kernel.")
        return self._by_key[key]

"""The store and its judgement at one revision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from werkzeug.exceptions import NotFound

from longpole._base.files import StrPath
from longpole._base.runs import Subject
from longpole._dashboard.public_store import PublicStore
from longpole._features.watch.result import Event
from longpole._features.watch.run import watch_store
from longpole._features.watch.series import Judgement, Series
from longpole._store import Listing, Store


@dataclass(frozen=True)
class Kernel:
    """What users call a subject."""

    listing: Listing
    judgement: Judgement
    events: list[Event] = field(default_factory=list)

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
    def open_events(self) -> list[Event]:
        return [event for event in self.events if event.state == "open"]

    @property
    def headline(self) -> Series | None:
        """The series that stands for the kernel."""

        def is_lesser(series: Series) -> tuple[bool, bool]:
            return not series.better, self.subject.is_incidental(series.name)

        return min(self.series, key=is_lesser, default=None)

    @property
    def leading(self) -> Series | None:
        """The clearest series of the most pressing event, or else the headline."""
        members = (
            member for event in self.events for member in event.members if member.subject == self.subject
        )
        name = next((member.metric for member in members if member.metric), None)
        return next((series for series in self.series if series.name == name), self.headline)


def open_store(path: StrPath | None) -> Store:
    """A newcomer's store may be empty, or not begun. A named folder that is no store is a mistake."""
    store = PublicStore(path)
    is_empty = store.path.is_dir() and not any(store.path.iterdir())
    return store if is_empty or not path else PublicStore.existing(path)


class Snapshot:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.revision = store.revision
        listings = store.subjects()
        watch = watch_store(store)
        self.events = watch.events
        self.warnings = store.warnings
        judgements = {each.subject: each for each in watch.subjects}
        self.by_subject = {
            each.subject: Kernel(each, judgements[each.subject])
            for each in listings
            if each.subject in judgements
        }
        for event in self.events:
            for subject in dict.fromkeys(member.subject for member in event.members):
                self.by_subject[subject].events.append(event)
        self.kernels = sorted(self.by_subject.values(), key=lambda kernel: not kernel.open_events)
        self._by_key = {kernel.key: kernel for kernel in self.kernels}
        self.runs = sum(each.runs for each in listings)
        self.failed = sum(each.failed for each in listings)
        self.newest: datetime | None = max((each.last for each in listings), default=None)

    def kernel(self, key: str) -> Kernel:
        if key not in self._by_key:
            raise NotFound("The store has no such kernel.")
        return self._by_key[key]

"""What a view is given, and what it returns."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime

from werkzeug.exceptions import NotFound

from longpole._dashboard.snapshot import Kernel, Snapshot


@dataclass(frozen=True)
class Excerpt:
    """The part of a store that a static site holds."""

    runs: Set[str]
    """Those with a page."""
    moments: Sequence[datetime]
    """Where to compare every kernel, besides at its own events."""


@dataclass(frozen=True)
class PageRequest:
    snapshot: Snapshot
    excerpt: Excerpt | None
    """None when the site is served."""
    query: Mapping[str, str]

    def has_page(self, run: str | None) -> bool:
        return run is not None and (self.excerpt is None or run in self.excerpt.runs)


@dataclass(frozen=True)
class View:
    template: str
    title: str
    context: Mapping[str, object]
    csv: Callable[[], str]
    tab: str = "overview"
    kernel: Kernel | None = field(default=None, kw_only=True)
    """The one that the page belongs to."""
    pager: "Pager | None" = field(default=None, kw_only=True)
    """Every page of a list has the same CSV, with all of it."""
    runs_csv: Callable[[], str] | None = field(default=None, kw_only=True)
    """The runs that a comparison rests on."""
    status: int = field(default=200, kw_only=True)


@dataclass(frozen=True)
class Document:
    content: bytes
    kind: str
    links: Iterable[str] = ()
    status: int = 200


@dataclass(frozen=True)
class Pager:
    page: int
    size: int
    total: int
    address: Callable[[int], str]

    def __post_init__(self) -> None:
        if not 1 <= self.page <= self.pages:
            raise NotFound(f"The last page is {self.pages:,}.")

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def shown(self) -> slice:
        return slice((self.page - 1) * self.size, min(self.page * self.size, self.total))

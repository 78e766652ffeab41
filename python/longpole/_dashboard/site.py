"""Makes the document at each address, the same for the server and for the folder."""

import posixpath
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from importlib import metadata
from typing import Any

from werkzeug.routing import Map, Rule

from longpole._base.times import format_moment
from longpole._base.units import format_metric
from longpole._base.wording import counted
from longpole._dashboard import addresses
from longpole._dashboard.snapshot import Snapshot
from longpole._dashboard.view import Document, Excerpt, PageRequest, View
from longpole._dashboard.views import change, compare, kernel, overview, runs, schedule, tails
from longpole._features.watch import wording
from longpole._features.watch.text import state_name
from longpole._render import phrases
from longpole._render.page import GENERATOR, plotly_script, templates
from longpole._store import Store

_VIEWS: dict[str, Callable[..., View]] = {
    "index": overview.overview,
    "map/<int:page>": overview.overview,
    "until/<until>/<int:page>": overview.overview,
    "events/<int:page>": overview.events,
    "failures/<int:page>": runs.failures,
    "suspect/<int:page>": runs.suspects,
    "schedule": schedule.schedule,
    "compare/index": compare.choice,
    "compare/<key>/<at>": compare.comparison,
    "kernel/<key>/index": kernel.kernel,
    "kernel/<key>/series/<metric>/<int:page>": kernel.series,
    "kernel/<key>/series/<metric>/<any(step, drift, tail):kind>/<at>": change.change,
    "kernel/<key>/runs/<int:page>": runs.runs,
    "kernel/<key>/tails": tails.tails,
    "run/<string(length=16):id>": runs.run,
}
_ROUTES = Map(
    [
        *(Rule(f"/{stem}.<any(html, csv):ending>", endpoint=view) for stem, view in _VIEWS.items()),
        Rule("/compare/<key>/<at>/runs.csv", endpoint=compare.comparison, defaults={"ending": "runs"}),
        Rule("/run/<string(length=16):id>/<name>", endpoint=runs.run_file),
    ],
    merge_slashes=False,
).bind("")
_FILTERS: dict[str, Callable[..., str]] = {
    "counted": counted,
    "metric": format_metric,
    "moment": format_moment,
    "percent": wording.percent,
    "percent_with_interval": wording.percent_with_interval,
    "state_name": state_name,
    "with_interval": phrases.with_interval,
}
ASSETS = {
    "assets/site.css": ("text/css", ("page.css", "site.css")),
    "assets/site.js": ("text/javascript", ("page.js", "site.js")),
    "assets/plotly.js": ("text/javascript", ()),
}
REMEMBERED_PAGES = 64
FRESH_SECONDS = 600
"""A store is judged again after so long, since a kernel stops without any write."""
STAMP_SECONDS = 2
"""How long a write can stay unseen if it left the store's stamp as it was."""


class Site:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._stamp: list[int] = []
        self._trusted_until = 0.0
        self.snapshot = Snapshot(store)
        self.excerpt: Excerpt | None = None
        self._remembered = lru_cache(REMEMBERED_PAGES)(self._make)
        self._templates = templates("longpole._dashboard")
        self._templates.filters |= _FILTERS
        self._templates.globals |= {
            "accept_command": partial(wording.accept_command, store=store.path),
            "address_of": change.address_of,
            "at": addresses,
            "generator": GENERATOR,
            "version": metadata.version("longpole"),
        }

    def refresh(self) -> None:
        with self._lock:
            stamp, now = self._store.stamp(), time.monotonic()
            if stamp == self._stamp and now < self._trusted_until:
                return
            self._store.refresh()
            is_old = time.time() > self.snapshot.present.now + FRESH_SECONDS
            if is_old or self._store.revision != self.snapshot.revision:
                self.snapshot = Snapshot(self._store)
                self._remembered.cache_clear()
            self._stamp, self._trusted_until = stamp, now + STAMP_SECONDS

    def get(self, path: str, query: Mapping[str, str] | None = None) -> Document:
        """Raises werkzeug's ``NotFound`` or ``BadRequest``."""
        if path in ASSETS:
            kind, parts = ASSETS[path]
            texts = [self._templates.get_template(part).render() for part in parts] or [plotly_script()]
            return Document("\n".join(texts).encode(), kind)
        # Jobs come and go with no new revision, and files and tables may be large.
        fleeting = path == "schedule.html" or not path.endswith(".html")
        make = self._make if fleeting else self._remembered
        return make(self.snapshot, path, tuple((query or {}).items()), _this_minute())

    def _make(
        self, snapshot: Snapshot, path: str, query: tuple[tuple[str, str], ...], now: datetime
    ) -> Document:
        request = PageRequest(snapshot, self.excerpt, dict(query))
        make, found = _ROUTES.match(f"/{path}")
        view = make(request, **{name: value for name, value in found.items() if name != "ending"})
        if isinstance(view, Document):
            return view
        if found["ending"] != "html":
            table = view.runs_csv if view.runs_csv and found["ending"] == "runs" else view.csv
            return Document(table().encode(errors="replace"), "text/csv", status=view.status)
        stem = posixpath.splitext(view.pager.address(1) if view.pager else path)[0]
        page = self._render(
            view.template, path, request=request, view=view, stem=stem, now=now, **view.context
        )
        return replace(page, status=view.status)

    def problem(self, path: str, title: str, message: str, asks_for_token: bool = False) -> Document:
        """A page that shows nothing of the store."""
        return self._render("problem.html", path, title=title, message=message, asks_for_token=asks_for_token)

    def _render(self, template: str, path: str, **context: Any) -> Document:
        root, links = "../" * path.count("/"), set()

        def link(address: str) -> str:
            links.add(address)
            return root + address

        text = self._templates.get_template(template).render(link=link, root=root, path=path, **context)
        return Document(text.encode(errors="replace"), "text/html", links)


def _this_minute() -> datetime:
    return datetime.now().astimezone().replace(second=0, microsecond=0)

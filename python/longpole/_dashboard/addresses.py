"""Where each page is, from the site's root. People bookmark these, so they never change.

They are also file names, so nothing in them is a user's text as it stands.
"""

import hashlib
import math
import re
from datetime import date, datetime, timezone

CHOICE = "compare/index.html"
ALL = "all"
"""Stands for a kernel's key."""
MOMENT = "%Y%m%dT%H%M%SZ"


def overview(page: int = 1, until: date | None = None) -> str:
    if until:
        return f"until/{until}/{page}.html"
    return "index.html" if page == 1 else f"map/{page}.html"


def events(page: int = 1) -> str:
    return f"events/{page}.html"


def failures(page: int = 1) -> str:
    return f"failures/{page}.html"


def suspects(page: int = 1) -> str:
    return f"suspect/{page}.html"


def kernel(key: str) -> str:
    return f"kernel/{key}/index.html"


def series(key: str, metric: str, page: int = 1) -> str:
    return f"kernel/{key}/series/{slug(metric)}/{page}.html"


def runs(key: str, page: int = 1) -> str:
    return f"kernel/{key}/runs/{page}.html"


def tails(key: str) -> str:
    return f"kernel/{key}/tails.html"


def change(key: str, metric: str, kind: str, moment: datetime) -> str:
    return f"kernel/{key}/series/{slug(metric)}/{kind}/{second(moment)}.html"


def comparison(key: str, moment: datetime) -> str:
    return f"compare/{key}/{second(moment)}.html"


def second(moment: datetime) -> str:
    return datetime.fromtimestamp(math.floor(moment.timestamp()), timezone.utc).strftime(MOMENT)


def run(id: str) -> str:
    return f"run/{id}.html"


def run_file(id: str, name: str) -> str:
    """No file may end so that a browser would run it."""
    return f"run/{id}/{slug(name)}{'.csv.gz' if name.endswith('.csv.gz') else '.txt'}"


def slug(name: str) -> str:
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:40]
    return plain if plain and plain == name else f"{plain or 'x'}-{_digest(name)}"


def download_name(*parts: object) -> str:
    words = (re.sub(r"\W+", "-", str(part).lower()).strip("-")[:60] for part in ("longpole", *parts) if part)
    return f"{'-'.join(filter(None, words))}.csv"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]

"""The jobs that have ended, as records in the store."""

from datetime import datetime, timezone

import msgspec

from longpole._base.runs import Subject
from longpole._features.monitor.jobs.job import VERSION, Origin
from longpole._features.monitor.schedulers.interface import Outcome
from longpole._store import Store

KIND = "submission"
WEEK = 7 * 86400.0


class EndedJob(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    id: str
    subject: Subject
    origin: Origin
    scheduler: str
    number: str | None
    slot: float | None
    created: float
    collected: float
    outcome: Outcome
    cause: str | None
    node_hours: float
    run: str | None


def note_end(store: Store, ended: EndedJob) -> None:
    store.append(KIND, msgspec.to_builtins(ended))


def ended_jobs(store: Store, since: float | None = None, newest: int | None = None) -> list[EndedJob]:
    """Oldest first. A crash may have noted a job twice, and then the first note counts."""
    moment = None if since is None else datetime.fromtimestamp(max(since, 0), timezone.utc)
    jobs: dict[str, EndedJob] = {}
    for record in store.records(KIND, moment, newest):
        if record.data.get("version") == VERSION:
            jobs.setdefault(record.data["id"], msgspec.convert(record.data, EndedJob))
    return list(jobs.values())

"""The schedule and the jobs as the store alone knows them, for results and the dashboard."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Literal
from urllib.parse import quote

import msgspec

from longpole._base.results import Caveat, Result
from longpole._base.runs import Subject
from longpole._features.monitor.jobs.ended import EndedJob, ended_jobs
from longpole._features.monitor.jobs.job import Job, Origin, unfinished_jobs
from longpole._features.monitor.schedulers.interface import Outcome
from longpole._store import Store
from longpole._store.archive import published

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class JobSummary(Result):
    id: str
    subject: Subject
    origin: Origin
    scheduler: str
    number: str | None
    """Slurm's job id, or the local process id."""
    state: Literal["waiting", "queued", "running"] | Outcome
    """``waiting`` has not been submitted."""
    reason: str | None
    """Why it waits, or why it failed."""
    created: datetime
    node_hours: float | None = None
    run: str | None = None
    """Its id in the store."""


Listener = Callable[[JobSummary], None]


@dataclass(frozen=True, kw_only=True)
class Appointment(Result):
    subject: Subject
    period: float
    last: datetime | None
    """When it was last due and got a job."""
    next: datetime


@dataclass(frozen=True, kw_only=True)
class ResourceSchedule(Result):
    """As of the last tick for this resource."""

    version: int = VERSION
    name: str
    scheduler: str
    ticked: datetime
    host: str
    node_hours: float
    """In the 7 days before."""
    max_node_hours_per_week: float | None
    max_queued: int
    appointments: tuple[Appointment, ...]
    warnings: tuple[Caveat, ...]

    def public(self) -> "ResourceSchedule":
        """What a failed channel said may quote its command or its URL."""
        warnings = (
            replace(each, message=f"{each.message.partition(': ')[0].rstrip('.')}.")
            if each.code == "alert_failed"
            else each
            for each in self.warnings
        )
        return replace(self, warnings=tuple(warnings))


@dataclass(frozen=True)
class Schedule(Result):
    resources: tuple[ResourceSchedule, ...]
    unfinished: tuple[JobSummary, ...]
    """Oldest first."""
    ended: tuple[JobSummary, ...]
    """Newest first."""


def schedule_of(store: Store, ended: int = 100) -> Schedule:
    """Only reads, and asks no scheduler. A tick changes it without changing ``store.revision``."""
    resources = []
    for path in (store.path / "schedules").glob("*.json"):
        with suppress(OSError, msgspec.DecodeError):  # the next tick writes it again
            resources.append(msgspec.json.decode(path.read_bytes(), type=ResourceSchedule).public())
    return Schedule(
        tuple(sorted(resources, key=lambda resource: resource.name)),
        tuple(map(summary_of, unfinished_jobs(store.path)[0])),
        tuple(map(summary_of, reversed(ended_jobs(store, newest=ended)))),
    )


def publish(store: Store, schedule: ResourceSchedule) -> None:
    path = store.path / "schedules" / f"{quote(schedule.name, safe='')}.json"
    with store.writing():
        path.parent.mkdir(exist_ok=True)
        with published(path) as file:
            file.write(msgspec.json.encode(schedule.public()))


def summary_of(job: Job | EndedJob) -> JobSummary:
    if isinstance(job, Job):
        return JobSummary(
            id=job.id,
            subject=job.spec.subject,
            origin=job.spec.origin,
            scheduler=job.spec.resource.scheduler,
            number=job.progress.number,
            state=job.progress.state,
            reason=job.progress.reason,
            created=moment(job.spec.created),
        )
    return JobSummary(
        id=job.id,
        subject=job.subject,
        origin=job.origin,
        scheduler=job.scheduler,
        number=job.number,
        state=job.outcome,
        reason=job.cause,
        created=moment(job.created),
        node_hours=job.node_hours,
        run=job.run,
    )


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds), timezone.utc)

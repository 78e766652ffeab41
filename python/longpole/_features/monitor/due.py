"""Which scheduled runs are due, and which jobs fit within a resource's caps."""

import math
import os
import socket
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._base.units import format_number
from longpole._features.kernels.catalogue import time_limit_of
from longpole._features.kernels.kernel import hang_timeout_within
from longpole._features.kernels.request import Request
from longpole._features.monitor.config.resource import Resource
from longpole._features.monitor.config.scheduled_runs import ScheduledRun
from longpole._features.monitor.jobs.ended import WEEK, EndedJob
from longpole._features.monitor.jobs.job import VERSION, Job, Origin, Spec, new_job
from longpole._features.monitor.options import SchedulerName
from longpole._features.watch.targets import HEALTHY_RUNS, to_recheck
from longpole._store import HUNG_SECONDS, Store
from longpole._store.environment import default_resource

_START_AND_CLEAN_UP = 60.0
_CRON_JITTER = 20.0


def resource_name(scheduler: SchedulerName) -> str:
    """Where none is given. A login node's runs must not join the series of the compute nodes."""
    on_cluster = scheduler == "slurm" or "SLURM_JOB_ID" in os.environ
    return default_resource() if on_cluster else socket.gethostname().partition(".")[0]


def store_for(scheduled_runs: Iterable[ScheduledRun], path: Path) -> Store:
    """A store that hangs is reported within the shortest of their time limits."""
    return Store(
        path,
        min(
            [
                HUNG_SECONDS,
                *(hang_timeout_within(time_limit_of(scheduled.request)) for scheduled in scheduled_runs),
            ]
        ),
    )


def job_for(
    scheduled: ScheduledRun, store: Store, origin: Origin, slot: float | None = None, note: str | None = None
) -> Job:
    spec = Spec(
        version=VERSION,
        request=_next_request(scheduled, store),
        subject=scheduled.subject,
        resource=scheduled.resource,
        origin=origin,
        created=time.time(),
        time_limit=time_limit_of(scheduled.request) + _START_AND_CLEAN_UP,
        slot=slot,
        note=note,
    )
    return new_job(store.path, spec)


def _next_request(scheduled: ScheduledRun, store: Store) -> Request:
    """A target that looked slow is probed again at once, until it is confirmed or has recovered."""
    recent = store.runs(subject=scheduled.subject, newest=HEALTHY_RUNS)
    if not any(run.tool == "probe" for run in recent):
        return scheduled.request
    return msgspec.structs.replace(
        scheduled.request,
        turn=sum(listing.runs for listing in store.subjects() if listing.subject == scheduled.subject),
        recheck=to_recheck(recent),
    )


def last_slots(ended: Iterable[EndedJob], jobs: Iterable[Job]) -> dict[Subject, float]:
    """When each subject was last due and got a job."""
    specs: list[EndedJob | Spec] = [*ended, *(job.spec for job in jobs)]
    slots = [(spec.slot, spec.subject) for spec in specs if spec.slot is not None]
    return {subject: slot for slot, subject in sorted(slots, key=lambda pair: pair[0])}


def due_slot(period: float, last: float | None, now: float) -> float | None:
    """The latest of last + period, last + 2 periods, ... that has come.

    So a late tick does not shift later runs, and missed periods are not made up.
    """
    if last is None:
        return float(math.floor(now))
    periods = math.floor((now + min(_CRON_JITTER, period / 10) - last) / period)
    return last + periods * period if periods >= 1 else None


def due_jobs(
    scheduled_runs: Iterable[ScheduledRun],
    last: Mapping[Subject, float],
    unfinished: Iterable[Job],
    store: Store,
) -> list[Job]:
    """Those that have waited longest come first. A subject whose last job is unfinished gets no other."""
    busy, now = {job.spec.subject for job in unfinished}, time.time()
    return [
        job_for(scheduled, store, "schedule", slot)
        for scheduled in sorted(scheduled_runs, key=lambda scheduled: last.get(scheduled.subject, 0.0))
        if scheduled.subject not in busy
        and (slot := due_slot(scheduled.period, last.get(scheduled.subject), now))
    ]


class RemainingCaps:
    """What is left of a resource's caps. An unfinished job counts as if it will reach its time limit."""

    def __init__(self, resource: Resource, ended: Sequence[EndedJob], jobs: Sequence[Job]) -> None:
        self.resource = resource
        week = [job for job in ended if job.subject.resource == resource.name]
        queued = [job for job in jobs if job.spec.resource.name == resource.name and job.progress.site]
        self.used = sum(job.node_hours for job in week if job.collected > time.time() - WEEK)
        self._reserved = sum(job.most_node_hours for job in queued)
        self._queued = len(queued)

    def overrun(self, job: Job) -> Caveat | None:
        """A warning if the job would not fit even in an empty queue."""
        cap = self.resource.max_node_hours_per_week
        if cap is None or self.used + job.most_node_hours <= cap:
            return None
        message = (
            f"{job.spec.subject} is held back: it may take {format_number(job.most_node_hours)} "
            f"node-hours, and {format_number(self.used)} of {cap:g} were used in the last 7 days."
        )
        return Caveat("node_hours_cap", message, "Raise max_node_hours_per_week, or lower its time_limit.")

    def obstacle(self, job: Job) -> str | None:
        """The cap that keeps the job back for now."""
        cap, most = self.resource.max_node_hours_per_week, self.resource.max_queued
        if cap is not None and self.used + self._reserved + job.most_node_hours > cap:
            return f"max_node_hours_per_week = {cap:g}"
        return f"max_queued = {most}" if self._queued >= most else None

    def spend(self, job: Job) -> None:
        self._reserved += job.most_node_hours
        self._queued += 1

"""Hands the queue what is due, as far as the caps allow."""

import socket
import time
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from longpole._base.results import Caveat
from longpole._features.monitor.config.load import Settings
from longpole._features.monitor.config.resource import Resource
from longpole._features.monitor.config.scheduled_runs import ScheduledRun
from longpole._features.monitor.due import RemainingCaps, due_jobs, job_for, last_slots, resource_name
from longpole._features.monitor.jobs.ended import WEEK, EndedJob, ended_jobs
from longpole._features.monitor.jobs.job import Job
from longpole._features.monitor.jobs.queue import Queue
from longpole._features.monitor.schedule import (
    Appointment,
    JobSummary,
    ResourceSchedule,
    moment,
    publish,
    summary_of,
)


class Dispatcher:
    def __init__(
        self,
        queue: Queue,
        settings: Settings,
        scheduled_runs: Sequence[ScheduledRun],
        only: Sequence[str],
        dry_run: bool,
    ) -> None:
        self.queue = queue
        self.deferred: list[JobSummary] = []
        self._settings = settings
        self._resources = {r.name: r for r in settings.config.resource if not only or r.name in only}
        self._owed = list(scheduled_runs)
        """Shrinks to those that were due and did not fit, so that a tick which waits comes to an end."""
        self._dry_run = dry_run

    def dispatch(self, burst: int = 0, note: str | None = None) -> None:
        """In the queue's turn, unless it is a dry run."""
        queue, ended = self.queue, self._ended()
        for scheduled in self._owed * burst:
            self._add(job_for(scheduled, queue.store, "burst", note=note))
        due = due_jobs(self._owed, last_slots(ended, queue.jobs), queue.jobs, queue.store)
        waiting = [job for job in queue.jobs if not job.progress.site and job.is_mine]
        remaining: dict[str, RemainingCaps] = {}
        self.deferred = []
        for job in (*waiting, *due):
            if not (resource := self._resource_of(job)) or resource.scheduler in queue.silent:
                continue
            if resource.name not in remaining:
                remaining[resource.name] = RemainingCaps(resource, ended, queue.jobs)
            caps = remaining[resource.name]
            if obstacle := caps.obstacle(job):
                self.deferred.append(replace(summary_of(job), reason=obstacle))
                queue.warnings |= dict.fromkeys(filter(None, [caps.overrun(job)]))
            elif ready := self._renewed(job) if job in waiting else self._add(job):
                self._submit(ready)
                if ready in queue.jobs:
                    caps.spend(ready)
        owed = {job.subject for job in self.deferred if job.origin == "schedule"}
        self._owed = [scheduled for scheduled in self._owed if scheduled.subject in owed]

    def publish(self, warnings: tuple[Caveat, ...]) -> None:
        """Leaves the schedule in the store, since the dashboard has no configuration."""
        ended, now = self._ended(), time.time()
        last = last_slots(ended, self.queue.jobs)

        def appointment(scheduled: ScheduledRun) -> Appointment:
            slot = last.get(scheduled.subject)
            before, after = (None, now) if slot is None else (moment(slot), slot + scheduled.period)
            return Appointment(
                subject=scheduled.subject, period=scheduled.period, last=before, next=moment(after)
            )

        for name, resource in self._resources.items():
            schedule = ResourceSchedule(
                name=name,
                scheduler=resource.scheduler,
                ticked=moment(now),
                host=socket.gethostname(),
                node_hours=RemainingCaps(resource, ended, []).used,
                max_node_hours_per_week=resource.max_node_hours_per_week,
                max_queued=resource.max_queued,
                appointments=tuple(
                    appointment(d) for d in self._settings.scheduled_runs if d.resource.name == name
                ),
                warnings=warnings,
            )
            publish(self.queue.store, schedule)

    def _ended(self) -> list[EndedJob]:
        """Far enough back for the weekly cap, and for the last run of the rarest schedule."""
        reach = max([WEEK, *(scheduled.period for scheduled in self._settings.scheduled_runs)])
        return ended_jobs(self.queue.store, since=time.time() - reach)

    def _resource_of(self, job: Job) -> Resource | None:
        """Today's caps for it, or None if it is for a tick somewhere else to submit."""
        own = job.spec.resource
        by_hand_here = job.spec.origin == "manual" and own.name == resource_name(own.scheduler)
        return self._resources.get(own.name) or (own if by_hand_here else None)

    def _renewed(self, job: Job) -> Job | None:
        """A job that has waited gets its commands from today's configuration, or is checked to be ours."""
        spec = job.spec
        scheduled_runs = [
            scheduled for scheduled in self._settings.scheduled_runs if scheduled.subject == spec.subject
        ]
        if scheduled_runs and not (job.is_trusted and spec.origin == "manual"):
            today = job_for(scheduled_runs[0], self.queue.store, spec.origin, spec.slot, spec.note).spec
            spec = msgspec.structs.replace(today, created=spec.created)
        elif not job.is_trusted:
            cause = "Another user could have changed it, and the configuration does not have it."
            self.queue.warn("job_untrusted", f"the waiting job {job.id} is not run. {cause}")
            if not self._dry_run:
                self.queue.drop(job, "refused", cause)
            return None
        # One that has started has only lost its progress, and its folder keeps it from running twice.
        return job if self._dry_run or (job.is_trusted and job.has_started) else self.queue.renew(job, spec)

    def _add(self, job: Job) -> Job | None:
        if self._dry_run:
            self.queue.jobs.append(job)
        return job if self._dry_run or self.queue.add(job) else None

    def _submit(self, job: Job) -> None:
        if self._dry_run:
            self.queue.submitted.append(job)
        else:
            self.queue.submit(job)

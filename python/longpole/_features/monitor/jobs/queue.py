"""Moves the store's unfinished jobs along: submits them, follows them, and collects them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast, get_args

from msgspec.structs import replace

from longpole._base.results import Caveat
from longpole._base.units import format_value
from longpole._features.monitor.jobs import collect
from longpole._features.monitor.jobs.ended import EndedJob
from longpole._features.monitor.jobs.job import Job, Progress, Spec, save, sweep, unfinished_jobs
from longpole._features.monitor.jobs.on_node import saved_entry
from longpole._features.monitor.options import SchedulerName
from longpole._features.monitor.schedulers.interface import Outcome, Refused, Scheduler, Status, Unreachable
from longpole._features.monitor.schedulers.local import Local
from longpole._features.monitor.schedulers.slurm import Slurm
from longpole._store import Store

_LEASE_SECONDS = 900.0
_SHORTEST_PAUSE = 0.2


class Queue:
    """Changes nothing except in its ``turn``."""

    def __init__(self, store: Store, listener: Callable[[Job | EndedJob], None] | None = None) -> None:
        self.store = store
        self._listener = listener or (lambda _: None)
        self.jobs: list[Job] = []
        self.submitted: list[Job] = []
        self.ended: list[EndedJob] = []
        self.warnings: dict[Caveat, None] = {}
        self.silent: dict[SchedulerName, Unreachable] = {}
        """The schedulers that did not answer in this turn, and are not asked again in it."""
        self._schedulers: dict[SchedulerName, Scheduler] = {"local": Local(), "slurm": Slurm()}

    def warn(self, code: str, message: str, advice: str | None = None) -> None:
        self.warnings[Caveat(code, message, advice)] = None

    def read(self) -> None:
        self.store.refresh()
        self.jobs, warnings = unfinished_jobs(self.store.path)
        self.warnings |= dict.fromkeys(warnings)

    @contextmanager
    def turn(self, wait: bool = True) -> Iterator[bool]:
        """Gives False if another process is at work and ``wait`` is off."""
        while True:
            with self.store.lease("jobs", _LEASE_SECONDS) as held, self.store.writing():
                if held:
                    self.silent.clear()
                    sweep(self.store.path)
                    self.read()
                if held or not wait:
                    yield held
                    return
            time.sleep(_SHORTEST_PAUSE)

    def add(self, job: Job) -> bool:
        if saved := save(job):
            self.jobs.append(job)
        return saved

    def renew(self, job: Job, spec: Spec) -> Job:
        """The waiting job in a new folder, which holds nothing that anyone else has put there."""
        save(fresh := Job(job.folder, spec, Progress()), replacing=job)
        self.jobs[self.jobs.index(job)] = fresh
        return fresh

    def submit(self, job: Job) -> None:
        """A job that could not be delivered stays, for the next turn."""
        with self._asking(job.spec.resource.scheduler) as scheduler:
            site = scheduler.site
            job.update(state="queued", reason=None, site=site, submitted=time.time())
            try:
                job.update(number=scheduler.submit(job, [other for other in self.jobs if other is not job]))
                self.submitted.append(job)
                self._listener(job)
            except Refused as refusal:
                self._collect(job, "refused", Status("refused", reason=str(refusal), seconds=0.0))

    def follow(self) -> None:
        """Asks about every submitted job, and collects those that have ended."""
        for job in [job for job in self.jobs if not job.progress.site and _has_waited_too_long(job)]:
            cause = f"It could not be submitted within max_wait, {job.spec.resource.max_wait}."
            self.drop(job, "expired", cause)
        for job, status in self._statuses(self.jobs):
            if status.state in get_args(Outcome):
                self._conclude(job, status)
            elif status.state == "absent":
                job.update(state="waiting", site=None, submitted=None)
            elif status.state == "elsewhere":
                self._check_age(job)
            elif _has_hung(job):  # its processes cannot end, so the scheduler would go on calling it running
                self.cancel(job)
                self._collect(job, "failed", status)
            else:
                job.update(state=status.state, reason=status.reason, number=status.number, missed=None)
                self._check_patience(job)

    def cancel(self, job: Job) -> None:
        if job.progress.site is None:
            self.drop(job, "cancelled", "It was cancelled before it was submitted.")
            return
        self._stop(job)

    def _stop(self, job: Job, only_if_queued: bool = False) -> None:
        if job.is_trusted:  # or its number could be that of any job or process of ours
            with self._asking(job.spec.resource.scheduler) as scheduler:
                scheduler.cancel(job, only_if_queued)

    def forget(self, job: Job) -> None:
        job.remove()
        self.jobs.remove(job)

    def drop(self, job: Job, outcome: Outcome, cause: str) -> None:
        """For a job that was never submitted, and so is no run."""
        self._retire(job, collect.close(self.store, job, outcome, cause))

    def _retire(self, job: Job, ended: EndedJob) -> None:
        self.jobs.remove(job)
        self.ended.append(ended)
        self._listener(ended)

    def wait_for_any(self, jobs: Sequence[Job], seen: Callable[[Job], None] | None = None) -> bool:
        """Outside a turn. Returns when one may have ended, or False if none can be followed from here."""
        began = time.monotonic()
        longest = min(self._schedulers[job.spec.resource.scheduler].longest_pause for job in jobs)
        while True:
            asked = time.monotonic()
            pause = max(_SHORTEST_PAUSE, min(longest, (asked - began) / 5))
            # Looking at files costs the scheduler nothing, and a job that has saved its result will end soon.
            while time.monotonic() < asked + pause / (5 if any(job.has_result for job in jobs) else 1):
                time.sleep(_SHORTEST_PAUSE)
            self.silent.clear()
            statuses = [(job, status) for job, status in self._statuses(jobs) if status.state != "elsewhere"]
            for job, status in statuses:
                if status.state not in ("queued", "running") or _is_overdue(job, status) or _has_hung(job):
                    time.sleep(longest / 5 if job.progress.missed else 0)
                    return True
                if seen:
                    progress = replace(job.progress, state=status.state, reason=status.reason)
                    seen(Job(job.folder, job.spec, progress))
            if not statuses and not self.silent:
                return False

    def _statuses(self, jobs: Sequence[Job]) -> list[tuple[Job, Status]]:
        submitted = [job for job in jobs if job.progress.site]
        found = [(job, Status("elsewhere")) for job in submitted if not job.is_mine]
        for name in self._schedulers:
            if own := [job for job in submitted if job.is_mine and job.spec.resource.scheduler == name]:
                with self._asking(name) as scheduler:
                    found += zip(own, scheduler.statuses(own), strict=True)
        return found

    @contextmanager
    def _asking(self, name: SchedulerName) -> Iterator[Scheduler]:
        try:
            yield self._schedulers[name]
        except Unreachable as error:
            self.silent[name] = error
            advice = "No job is lost: the next tick carries on."
            self.warn("scheduler_unreachable", f"Slurm cannot be reached: {error}", advice)

    def _conclude(self, job: Job, status: Status) -> None:
        outcome = cast(Outcome, status.state)
        if outcome in ("completed", "lost") and not job.has_result:
            job.update(missed=job.progress.missed or time.time())
            settling_time = self._schedulers[job.spec.resource.scheduler].settling_time
            if time.time() < (job.progress.missed or 0) + settling_time:
                return
        if job.progress.given_up and not job.has_started:
            outcome, status = "expired", Status("expired", status.number, job.progress.given_up, seconds=0.0)
        self._collect(job, outcome, status)

    def _collect(self, job: Job, outcome: Outcome, status: Status) -> None:
        self._retire(job, collect.collect(self.store, job, outcome, status))

    def _check_patience(self, job: Job) -> None:
        if job.progress.state == "queued" and _has_waited_too_long(job):
            reason = f" ({job.progress.reason})" if job.progress.reason else ""
            waited = job.spec.resource.max_wait
            job.update(given_up=f"The job was cancelled after max_wait, {waited}, in the queue{reason}.")
            self._stop(job, only_if_queued=True)

    def _check_age(self, job: Job) -> None:
        """A job that nobody follows any more must not hold up its series for ever."""
        longest = job.spec.resource.patience + job.spec.time_limit
        if time.time() > (job.progress.submitted or 0) + longest:
            reason = f"The job was submitted at {job.progress.site} over {format_value(longest, 's')} ago."
            self._collect(job, "lost", Status("lost", job.number, reason))


def _has_waited_too_long(job: Job) -> bool:
    return time.time() > (job.progress.submitted or job.spec.created) + job.spec.resource.patience


def _has_hung(job: Job) -> bool:
    saved = saved_entry(job.folder)
    return bool(saved and saved.run.has_hung)


def _is_overdue(job: Job, status: Status) -> bool:
    return status.state == "queued" and _has_waited_too_long(job)

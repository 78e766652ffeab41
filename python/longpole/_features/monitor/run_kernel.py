"""``kernel list`` and ``kernel run``: kernels by hand, with or without a configuration."""

import time
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import LongpoleError
from longpole._base.options import takes
from longpole._base.results import Caveat, Result
from longpole._base.runs import Run
from longpole._features.kernels.catalogue import KernelInfo, catalogue
from longpole._features.monitor.alerts.send import send_alerts
from longpole._features.monitor.config.load import Settings, read_settings
from longpole._features.monitor.config.scheduled_runs import ScheduledRun
from longpole._features.monitor.due import job_for, store_for
from longpole._features.monitor.jobs.ended import EndedJob, ended_jobs
from longpole._features.monitor.jobs.job import Job
from longpole._features.monitor.jobs.queue import Queue
from longpole._features.monitor.manual import check_ahead, manual_runs
from longpole._features.monitor.options import ConfigOptions, KernelOptions
from longpole._features.monitor.schedule import JobSummary, Listener, summary_of
from longpole._store import Store

_CLOCK_SKEW = 3600


@dataclass(frozen=True)
class Kernels(Result):
    kernels: tuple[KernelInfo, ...]
    warnings: tuple[Caveat, ...] = ()


@dataclass(frozen=True)
class KernelRuns(Result):
    runs: tuple[Run, ...]
    """Of the jobs that have ended."""
    jobs: tuple[JobSummary, ...]
    store: Path
    warnings: tuple[Caveat, ...]


@takes(ConfigOptions)
def list_kernels(options: ConfigOptions) -> Kernels:
    """Every kernel, the configuration's own included, and whether its program is on this host's PATH."""
    return Kernels(catalogue(read_settings(options.config).custom))


@takes(KernelOptions)
def run_kernel(options: KernelOptions) -> KernelRuns:
    """Runs one or several kernels now, and stores the runs. A run that fails is returned, not raised.

    Local jobs are always waited for. Slurm's are with ``wait``, and are otherwise left to ``tick``.
    A KeyboardInterrupt cancels the jobs that are being waited for.
    """
    settings = read_settings(options.config)
    scheduled_runs = manual_runs(options, settings)
    warnings = [warning for scheduled in scheduled_runs for warning in check_ahead(scheduled)]
    manual = _ManualJobs(
        Queue(store_for(scheduled_runs, settings.store_path(options.store))),
        options.note,
        options.progress or (lambda _: None),
    )
    manual.run(scheduled_runs * options.repeat, options.wait)
    jobs, where = tuple(manual.jobs.values()), manual.queue.store
    runs = tuple(where.run(job.run) for job in jobs if job.run)
    if settings.config.alert and any(run.has_hung for run in runs):
        warnings += _alert_of_hangs(where, settings)
    return KernelRuns(runs, jobs, where.path, tuple(dict.fromkeys([*warnings, *manual.queue.warnings])))


def _alert_of_hangs(store: Store, settings: Settings) -> list[Caveat]:
    """These do not wait for the next tick."""
    from longpole._features.watch.run import watch_store  # it needs numpy

    events = [each for each in watch_store(store).events if any(s.topic == "hung" for s in each.mark.spans)]
    sent = send_alerts(store, events, settings.config.alert, settings.path.parent)
    return [warning for delivery in sent for warning in delivery.warnings]


class _ManualJobs:
    """Sees some jobs through the store's queue. A tick may collect them first, and that is as good."""

    def __init__(self, queue: Queue, note: str | None, listener: Listener) -> None:
        self.queue, self.note, self.listener = queue, note, listener
        self.jobs: dict[str, JobSummary] = {}
        self.began = time.time()

    def run(self, scheduled_runs: list[ScheduledRun], wait: bool) -> None:
        # Local jobs take turns anyway, and one that is starting would disturb the one that runs.
        local = scheduled_runs[0].resource.scheduler == "local"
        try:
            for batch in [[scheduled] for scheduled in scheduled_runs] if local else [scheduled_runs]:
                self._submit(batch)
                if local or wait:
                    self._wait()
        except KeyboardInterrupt:
            with self.queue.turn():
                self.queue.follow()
                for job in self._unfinished():
                    self.queue.cancel(job)
            if not self.queue.silent:
                self._wait()
            raise

    def _submit(self, scheduled_runs: list[ScheduledRun]) -> None:
        with self.queue.turn():
            for scheduled in scheduled_runs:
                job = job_for(scheduled, self.queue.store, "manual", note=self.note)
                self.jobs[job.id] = summary_of(job)
                self.queue.add(job)
                self.queue.submit(job)
                if error := self.queue.silent.get(scheduled.resource.scheduler):
                    if job.progress.site is None:
                        self.queue.forget(job)
                    advice = " If a job did arrive, longpole tick will collect it." * bool(self._unfinished())
                    raise LongpoleError(f"cannot reach Slurm: {error}{advice}")
            self._report()

    def _wait(self) -> None:
        while (jobs := self._unfinished()) and self.queue.wait_for_any(jobs, self._tell):
            with self.queue.turn():
                self.queue.follow()
                self._report()

    def _unfinished(self) -> list[Job]:
        return [job for job in self.queue.jobs if job.id in self.jobs]

    def _report(self) -> None:
        for job in self._unfinished():
            self._tell(job)
        for ended in ended_jobs(self.queue.store, since=self.began - _CLOCK_SKEW):
            self._tell(ended)

    def _tell(self, job: Job | EndedJob) -> None:
        if job.id in self.jobs and (summary := summary_of(job)) != self.jobs[job.id]:
            self.jobs[job.id] = summary
            self.listener(summary)

"""Turns a job that has ended into a stored run, whatever became of it."""

import time
from dataclasses import replace
from datetime import datetime, timezone

from longpole._base.errors import HungError
from longpole._base.runs import Entry, Run
from longpole._features.monitor.jobs.ended import EndedJob, note_end
from longpole._features.monitor.jobs.job import LOG, Job
from longpole._features.monitor.jobs.on_node import labelled, saved_entry
from longpole._features.monitor.schedulers.interface import Outcome, Status
from longpole._process.hangs import answers
from longpole._store import Store

STORED_LOG = "job.log"
_LOG_CHARACTERS = 1 << 20
_HUNG_SECONDS = 10.0


def collect(store: Store, job: Job, outcome: Outcome, status: Status) -> EndedJob:
    """Each step may be repeated after a crash, and the folder goes last."""
    saved, mask = saved_entry(job.folder), job.spec.mask()
    log = mask.message(job.text(LOG)[-_LOG_CHARACTERS:])
    status = replace(status, reason=status.reason and mask.message(status.reason))
    if saved and saved.run.status != "failed":
        outcome, entry = "completed", saved
    elif saved and (outcome in ("completed", "lost") or saved.run.has_hung):
        outcome, entry = "failed", _with_log(saved, log)
    else:
        entry = _with_log(_failure(job, saved, outcome, status, log), log)
        outcome = "lost" if outcome == "completed" else outcome
    ((run, _),) = store.record([labelled(entry, job, status.number)])
    return close(store, job, outcome, run.cause, run.id, status.number, _seconds(job, run, status))


def close(
    store: Store,
    job: Job,
    outcome: Outcome,
    cause: str | None,
    run: str | None = None,
    number: str | None = None,
    seconds: float = 0.0,
) -> EndedJob:
    ended = EndedJob(
        id=job.id,
        subject=job.spec.subject,
        origin=job.spec.origin,
        scheduler=job.spec.resource.scheduler,
        number=number,
        slot=job.spec.slot,
        created=job.spec.created,
        collected=time.time(),
        outcome=outcome,
        cause=cause,
        node_hours=job.nodes * seconds / 3600,
        run=run,
    )
    note_end(store, ended)
    job.remove()
    return ended


def _failure(job: Job, saved: Entry | None, outcome: Outcome, status: Status, log: str) -> Entry:
    cause, directory = status.reason or "", job.spec.request.directory
    # Its setup may have touched the directory, before the kernel could find out.
    if outcome == "timed_out" and directory and not answers(directory, _HUNG_SECONDS):
        cause += f" {HungError(directory, _HUNG_SECONDS)}"
    if saved:
        # The kernel only knows that it was sent a signal.
        nodes = saved.run.node_list or status.nodes
        return replace(saved, run=replace(saved.run, cause=cause, node_list=nodes))
    if outcome in ("completed", "failed", "lost"):
        cause += f" It left no result{_log_excerpt(job, log)}"
    began = datetime.fromtimestamp(status.started or job.progress.submitted or time.time(), timezone.utc)
    subject = job.spec.subject
    return Entry(Run(subject.kernel, "failed", (), subject, began, cause, node_list=status.nodes))


def _log_excerpt(job: Job, log: str) -> str:
    if not log and not job.has_started:
        return " and no log. If it started, its node may not be able to write to the store."
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return f". Its log says: {(errors or lines)[-1][:300]}" if lines else "."


def _with_log(entry: Entry, log: str) -> Entry:
    return replace(entry, files={**entry.files, STORED_LOG: log.encode()}) if log else entry


def _seconds(job: Job, run: Run, status: Status) -> float:
    """Where the scheduler has forgotten, the kernel's own time, or else the most that it may have used."""
    if status.seconds is not None:
        return status.seconds
    walls = (metric.value for metric in run.metrics if metric.name == "wall_time")
    return next(walls, job.spec.time_limit if job.has_started else 0.0)

"""Turns a job that has ended into a stored run, whatever became of it."""

import time
from dataclasses import replace
from datetime import datetime, timezone

from longpole._base.runs import Entry, Run
from longpole._history.store import Store
from longpole._monitor.jobs.job import LOG, SCRIPT, Job
from longpole._monitor.jobs.ledger import Ended, note_end
from longpole._monitor.jobs.on_node import labelled, saved_entry
from longpole._monitor.schedulers.interface import Outcome, Status

_LOG_CHARACTERS = 1 << 20


def collect(store: Store, job: Job, outcome: Outcome, status: Status) -> Ended:
    """Each step may be repeated after a crash, and the folder goes last."""
    saved = saved_entry(job.folder)
    if saved and saved.run.status != "failed":
        outcome, entry = "completed", saved
    elif saved and outcome in ("completed", "lost"):
        outcome, entry = "failed", _with_logs(saved, job)
    else:
        entry = _with_logs(_failure(job, saved, outcome, status), job)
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
) -> Ended:
    ended = Ended(
        id=job.id,
        subject=job.plan.subject,
        origin=job.plan.origin,
        scheduler=job.plan.resource.scheduler,
        number=number,
        slot=job.plan.slot,
        created=job.plan.created,
        collected=time.time(),
        outcome=outcome,
        cause=cause,
        node_hours=job.nodes * seconds / 3600,
        run=run,
    )
    note_end(store, ended)
    job.remove()
    return ended


def _failure(job: Job, saved: Entry | None, outcome: Outcome, status: Status) -> Entry:
    if saved:
        # The kernel only knows that it was sent a signal.
        nodes = saved.run.node_list or status.nodes
        return replace(saved, run=replace(saved.run, cause=status.reason, node_list=nodes))
    cause = status.reason or ""
    if outcome in ("completed", "failed", "lost"):
        cause += f" It left no result{_last_words(job)}"
    began = datetime.fromtimestamp(status.started or job.progress.submitted or time.time(), timezone.utc)
    subject = job.plan.subject
    return Entry(Run(subject.kernel, "failed", (), subject, began, cause, node_list=status.nodes))


def _last_words(job: Job) -> str:
    if not (job.folder / LOG).exists():
        return " and no log. If it started, its node may not be able to write to the store."
    lines = [line.strip() for line in job.text(LOG).splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return f". Its log says: {(errors or lines)[-1][:300]}" if lines else "."


def _with_logs(entry: Entry, job: Job) -> Entry:
    texts = {"job.log": job.text(LOG)[-_LOG_CHARACTERS:], SCRIPT: job.text(SCRIPT)}
    return replace(
        entry, files={**entry.files, **{name: text.encode() for name, text in texts.items() if text}}
    )


def _seconds(job: Job, run: Run, status: Status) -> float:
    """Where the scheduler has forgotten, the kernel's own time, or else the most that it may have used."""
    if status.seconds is not None:
        return status.seconds
    walls = (metric.value for metric in run.metrics if metric.name == "wall_time")
    return next(walls, job.plan.time_limit if job.has_started else 0.0)

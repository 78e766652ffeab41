"""A job's folder in the store. It is there from before the submission until the run is stored, so that
whoever comes next can carry on after a crash.

    job.json        what to run; never changes
    progress.json   what the scheduler last said; written only under the queue's lease
    job.sh, log.txt the script and its output
    started         made by the first copy of the job that starts, and holds the scheduler's number for it
    result          the run, saved by the compute node
"""

import hashlib
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from longpole._base.files import write_whole
from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._kernels.request import Request
from longpole._monitor.config.resource import Resource

VERSION = 1
SCRIPT, LOG, STARTED, RESULT = "job.sh", "log.txt", "started", "result"

Origin = Literal["schedule", "burst", "manual"]


class Plan(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    request: Request
    subject: Subject
    resource: Resource
    origin: Origin
    created: float
    time_limit: float
    """For the whole job, which is more than its kernel may take."""
    slot: float | None = None
    """When it was due, if it is scheduled."""
    note: str | None = None


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    state: Literal["waiting", "queued", "running"] = "waiting"
    reason: str | None = None
    site: str | None = None
    """Who can ask about it. Set just before the submission, so without a ``number`` it may have arrived."""
    submitted: float | None = None
    number: str | None = None
    missed: float | None = None
    """When it was first found to have ended without a trace."""
    given_up: str | None = None
    """Why longpole cancelled it."""


@dataclass(eq=False)
class Job:
    folder: Path
    plan: Plan
    progress: Progress

    @classmethod
    def planned(cls, folder: Path) -> "Job":
        """Without its progress, which another host may be replacing."""
        plan = msgspec.json.decode((folder / "job.json").read_bytes(), type=Plan)
        if plan.version > VERSION:
            raise msgspec.ValidationError("a newer longpole wrote it")
        return cls(folder, plan, Progress())

    @classmethod
    def read(cls, folder: Path) -> "Job":
        job = cls.planned(folder)
        # If a power cut has emptied it, the job is submitted again, and that copy sees that it has started.
        with suppress(FileNotFoundError, msgspec.DecodeError):
            job.progress = msgspec.json.decode((folder / "progress.json").read_bytes(), type=Progress)
        return job

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def number(self) -> str | None:
        """The scheduler's. If the job was ever submitted twice, that of the copy which ran."""
        return self.text(STARTED).strip() or self.progress.number

    @property
    def has_started(self) -> bool:
        return (self.folder / STARTED).exists()

    @property
    def has_result(self) -> bool:
        return (self.folder / RESULT).exists()

    @property
    def nodes(self) -> int:
        return self.plan.subject.nodes or 1

    @property
    def most_node_hours(self) -> float:
        return self.nodes * self.plan.time_limit / 3600

    def text(self, name: str) -> str:
        try:
            return (self.folder / name).read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def update(self, **changes: object) -> None:
        progress = msgspec.structs.replace(self.progress, **changes)
        if progress != self.progress:
            write_whole(self.folder / "progress.json", msgspec.json.encode(progress).decode())
            self.progress = progress

    def remove(self) -> None:
        """Hidden first, so that half a job is never seen."""
        hidden = _hidden_in(self.folder.parent)
        self.folder.rename(hidden)
        shutil.rmtree(hidden, ignore_errors=True)


def new_job(store: Path, plan: Plan) -> Job:
    """Not yet saved. A scheduled job is named by its subject and slot, so there can be only one."""
    unique = secrets.token_hex() if plan.slot is None else f"{plan.subject} {plan.slot}"
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(plan.slot or plan.created))
    name = f"{stamp}-{hashlib.sha256(unique.encode()).hexdigest()[:10]}"
    return Job(store.absolute() / "jobs" / name, plan, Progress())


def save(job: Job) -> bool:
    """False if another process has saved this job."""
    draft = _hidden_in(job.folder.parent)
    draft.mkdir(parents=True)
    try:
        (draft / "job.json").write_bytes(msgspec.json.encode(job.plan))
        draft.rename(job.folder)
    except OSError:
        shutil.rmtree(draft)
        if job.folder.exists():
            return False
        raise
    return True


def unfinished_jobs(store: Path) -> tuple[list[Job], list[Caveat]]:
    """Oldest first, with a warning for each that cannot be read."""
    jobs, warnings = [], []
    for folder in (store.absolute() / "jobs").glob("[0-9]*"):
        try:
            jobs.append(Job.read(folder))
        except (OSError, msgspec.DecodeError) as error:
            if folder.exists():
                message = f"the job in {folder} is left alone: {error}."
                warnings.append(Caveat("job_unreadable", message, "Remove that folder to forget it."))
    return sorted(jobs, key=lambda job: job.plan.created), warnings


def sweep(store: Path) -> None:
    """Removes what a crash left half made or half removed. Only under the queue's lease."""
    for folder in (store / "jobs").glob(".part-*"):
        shutil.rmtree(folder, ignore_errors=True)


def _hidden_in(parent: Path) -> Path:
    return parent / f".part-{secrets.token_hex(6)}"

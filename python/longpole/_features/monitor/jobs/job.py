"""A job's folder in the store. It is there from before the submission until the run is stored, so that
whoever comes next can carry on after a crash.

    job.json        what to run, which only its owner may read or write
    public.json     the same without the configuration's commands, for the store's other users
    progress.json   what the scheduler last said; written only under the queue's lease
    log.txt         the script's output, which only its owner may read
    started         made by the first copy of the job that starts, and holds the scheduler's number for it
    result          the run, saved by the compute node
"""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from longpole._base.results import Caveat
from longpole._base.runs import Subject
from longpole._features.kernels.request import Request
from longpole._features.monitor.config.resource import Resource
from longpole._features.monitor.jobs.folder import PRIVATE, read_file, write_file
from longpole._features.monitor.mask import Mask

VERSION = 1
SPEC, PUBLIC_SPEC, PROGRESS = "job.json", "public.json", "progress.json"
LOG, STARTED, RESULT = "log.txt", "started", "result"
NOT_RUN = (
    "error: another user could have changed the job's folder, so it was not run. "
    "The store must be on a file system that keeps owners and permissions."
)

Origin = Literal["schedule", "burst", "manual"]


class Spec(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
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

    def public(self) -> "Spec":
        resource = msgspec.structs.replace(self.resource, setup=(), sbatch_options=(), launcher=None)
        return msgspec.structs.replace(self, request=Request(kernel=self.request.kernel), resource=resource)

    def mask(self, environment: Mapping[str, str] | None = None) -> Mask:
        custom = self.request.custom
        commands = [
            self.resource.sbatch_options,
            self.request.launcher or (),
            custom.command if custom else (),
        ]
        words = [word for each in commands for word in ([each] if isinstance(each, str) else each)]
        return Mask(self.resource.setup, words, environment)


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
    spec: Spec
    progress: Progress
    is_mine: bool = True
    """Another user's job is counted and shown, but left to that user's ticks."""
    is_trusted: bool = True
    """No other user can have changed its spec or its progress."""

    @classmethod
    def without_progress(cls, folder: Path) -> "Job":
        """Without its progress, which another host may be replacing."""
        try:
            text, is_trusted = read_file(folder, SPEC)
        except PermissionError:
            text, is_trusted = read_file(folder, PUBLIC_SPEC).data, False
        spec = msgspec.json.decode(text, type=Spec)
        if spec.version > VERSION:
            raise msgspec.ValidationError("a newer longpole wrote it")
        return cls(folder, spec, Progress(), folder.lstat().st_uid == os.getuid(), is_trusted)

    @classmethod
    def read(cls, folder: Path) -> "Job":
        job = cls.without_progress(folder)
        # If a power cut has emptied it, the job is submitted again, and that copy sees that it has started.
        with suppress(FileNotFoundError, msgspec.DecodeError):
            text, is_trusted = read_file(folder, PROGRESS)
            job.is_trusted &= is_trusted
            job.progress = msgspec.json.decode(text, type=Progress)
        return job

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def number(self) -> str | None:
        """The scheduler's. If the job was ever submitted twice, that of the copy which ran."""
        number = self.text(STARTED, trusted=True).strip() or self.progress.number
        return number if number and number.isdecimal() else None

    @property
    def has_started(self) -> bool:
        return (self.folder / STARTED).exists()

    @property
    def has_result(self) -> bool:
        return (self.folder / RESULT).exists()

    @property
    def nodes(self) -> int:
        return self.spec.subject.nodes or 1

    @property
    def most_node_hours(self) -> float:
        return self.nodes * self.spec.time_limit / 3600

    def text(self, name: str, trusted: bool = False) -> str:
        """Empty if it is missing or closed to us, or if it must be ``trusted`` and is not."""
        try:
            content = read_file(self.folder, name)
        except OSError:
            return ""
        return content.data.decode(errors="replace") if content.is_trusted or not trusted else ""

    def update(self, **changes: object) -> None:
        progress = msgspec.structs.replace(self.progress, **changes)
        if progress != self.progress:
            write_file(self.folder, PROGRESS, msgspec.json.encode(progress))
            self.progress = progress

    def remove(self) -> None:
        """Hidden first, so that half a job is never seen."""
        hidden = _hidden_in(self.folder.parent)
        self.folder.rename(hidden)
        # A cancelled job's supervisor may still create a file and rename it. Each can spoil one pass.
        for _ in range(3):
            shutil.rmtree(hidden, ignore_errors=True)


def new_job(store: Path, spec: Spec) -> Job:
    """Not yet saved. A scheduled job is named by its subject and slot, so there can be only one."""
    unique = secrets.token_hex() if spec.slot is None else f"{spec.subject} {spec.slot}"
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(spec.slot or spec.created))
    name = f"{stamp}-{hashlib.sha256(unique.encode()).hexdigest()[:10]}"
    return Job(store.absolute() / "jobs" / name, spec, Progress())


def save(job: Job, replacing: Job | None = None) -> bool:
    """False if another process has saved this job."""
    draft = _hidden_in(job.folder.parent)
    draft.mkdir(mode=0o755, parents=True)
    try:
        write_file(draft, SPEC, msgspec.json.encode(job.spec), PRIVATE)
        write_file(draft, PUBLIC_SPEC, msgspec.json.encode(job.spec.public()))
        write_file(draft, LOG, b"", PRIVATE)
        if replacing:
            replacing.remove()
        draft.rename(job.folder)
    except OSError:
        shutil.rmtree(draft)
        if job.folder.exists() and not replacing:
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
    return sorted(jobs, key=lambda job: job.spec.created), warnings


def sweep(store: Path) -> None:
    """Removes what a crash left half made or half removed. Only under the queue's lease."""
    for folder in (store / "jobs").glob(".part-*"):
        shutil.rmtree(folder, ignore_errors=True)


def _hidden_in(parent: Path) -> Path:
    return parent / f".part-{secrets.token_hex(6)}"

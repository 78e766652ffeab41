"""This host as a scheduler: jobs run in the background, one after another, so that none disturbs the next."""

import os
import signal
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from subprocess import PIPE

import msgspec

from longpole._base.units import format_value
from longpole._features.monitor.jobs.folder import PRIVATE, open_file, write_file
from longpole._features.monitor.jobs.job import LOG, Job
from longpole._features.monitor.jobs.script import python, script_of
from longpole._features.monitor.schedulers import supervisor
from longpole._features.monitor.schedulers.interface import Outcome, Status
from longpole._features.monitor.schedulers.supervisor import BEGAN, ENDED, OWNER, identity_of, is_alive
from longpole._process.child import Child


class Ending(msgspec.Struct, frozen=True):
    state: Outcome
    code: int = 0
    started: float | None = None
    seconds: float = 0.0


class Local:
    longest_pause = 0.2
    settling_time = 0.0

    @property
    def site(self) -> str:
        return f"{os.getuid()}@{socket.gethostname()}"

    def submit(self, job: Job, others: Sequence[Job]) -> str:
        earlier = filter(
            None, (other.text(OWNER, trusted=True) for other in others if other.progress.site == self.site)
        )
        argv = [*python(), supervisor.__name__, str(job.folder), str(job.spec.time_limit), *earlier]
        with open_file(job.folder, LOG, "ab", PRIVATE) as log:
            child = Child(argv, cwd="/", stdin=PIPE, stdout=log, stderr=log, start_new_session=True)
        with closing(child):  # the supervisor waits for its stdin to close
            child.send(script_of(job))
            pid = child.process.pid
            write_file(job.folder, OWNER, (identity_of(pid) or f"{pid}:").encode())
        return str(pid)

    def statuses(self, jobs: Sequence[Job]) -> list[Status]:
        return [self._status(job) for job in jobs]

    def cancel(self, job: Job, only_if_queued: bool = False) -> None:
        owner = job.text(OWNER, trusted=True)
        if job.progress.site == self.site and is_alive(owner) and not (only_if_queued and _has_begun(job)):
            with suppress(ProcessLookupError):
                os.kill(int(owner.partition(":")[0]), signal.SIGTERM)

    def _status(self, job: Job) -> Status:
        owner = job.text(OWNER)
        number = owner.partition(":")[0]
        here = job.progress.site == self.site
        # A job that outlives its supervisor may still save its result.
        if here and (is_alive(owner) or (is_alive(job.text(BEGAN)) and not job.text(ENDED))):
            return Status("running" if _has_begun(job) else "queued", number)
        with suppress(msgspec.DecodeError):
            return _ended(job, number, msgspec.json.decode(job.text(ENDED), type=Ending))
        if not here or not owner:
            return Status("absent" if here else "elsewhere")
        reason = f"The job's process {number} was killed, or the host was restarted."
        return Status("lost", number, reason, nodes=(socket.gethostname(),))


def _has_begun(job: Job) -> bool:
    return (job.folder / BEGAN).exists()


def _ended(job: Job, number: str, ending: Ending) -> Status:
    failure = (
        f"was killed by signal {-ending.code}" if ending.code < 0 else f"failed with exit code {ending.code}"
    )
    verbs = {
        "completed": "ended",
        "cancelled": "was cancelled",
        "timed_out": f"reached its time limit of {format_value(job.spec.time_limit, 's')}",
    }
    host = (job.progress.site or "").partition("@")[2]
    reason = f"The job {verbs.get(ending.state, failure)}."
    return Status(ending.state, number, reason, ending.started, ending.seconds, (host,))

"""What the queue needs of a scheduler."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from longpole._base.errors import LongpoleError
from longpole._features.monitor.jobs.job import Job

Outcome = Literal[
    "completed", "failed", "timed_out", "cancelled", "node_failed", "preempted", "refused", "expired", "lost"
]


class Unreachable(LongpoleError):
    """The scheduler gave no answer. What was asked of it may or may not have happened."""


class Refused(LongpoleError):
    """The scheduler will not run this job."""


@dataclass(frozen=True)
class Status:
    state: Literal["queued", "running", "absent", "elsewhere"] | Outcome
    """``absent`` never arrived, and ``elsewhere`` belongs to another cluster, host or user."""
    number: str | None = None
    reason: str | None = None
    """Why it waits, or a sentence on how it ended."""
    started: float | None = None
    seconds: float | None = None
    nodes: tuple[str, ...] = ()


class Scheduler(Protocol):
    longest_pause: float
    """Between two questions, while waiting for a job."""
    settling_time: float
    """How long the files of a job that has ended may take to appear here."""

    @property
    def site(self) -> str:
        """Equal wherever the same jobs can be seen."""

    def submit(self, job: Job, others: Sequence[Job]) -> str:
        """Returns the job's number. ``others`` are the unfinished jobs, which it may have to wait for."""

    def statuses(self, jobs: Sequence[Job]) -> list[Status]: ...

    def cancel(self, job: Job, only_if_queued: bool = False) -> None: ...

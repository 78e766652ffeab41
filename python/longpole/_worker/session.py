"""The workers of one probe or replay, and the clean-up however it ends."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from longpole._base.errors import InputError, LongpoleError
from longpole._process.launcher import Launcher
from longpole._process.signals import StopSignal
from longpole._worker.directory_jobs import CleanupNow, CleanupOnExit, RemoveTrials
from longpole._worker.failure import Ending, WorkerDied
from longpole._worker.probe_jobs import Outcome
from longpole._worker.protocol import Job, Reply
from longpole._worker.ranks import Ranks, World
from longpole._worker.trace_jobs import ReplayReport
from longpole._worker.worker import Listener, Worker

Measured = TypeVar("Measured", Outcome, ReplayReport)


class WorkerSession(ExitStack):
    """A worker on this host and, once launched, one on every rank.

    After a stop signal, any error in the ``with`` block becomes a ``KeyboardInterrupt``.
    """

    def __init__(self, stop: StopSignal, timeout: float) -> None:
        super().__init__()
        self.stop, self.timeout, self._has_begun = stop, timeout, False
        self.ranks: Ranks | None = None
        self.world: World | None = None
        self._local = Worker(stop)
        self.push(self._interrupt_if_stopped)
        self.callback(self._local.close)
        self.callback(self._remove_trials)

    def launch(self, launcher: Launcher | None, silence: float) -> None:
        """Waits until all ranks have started. Rank 0 counts as lost after so many seconds of ``silence``."""
        if launcher:
            self.ranks = Ranks(launcher, self.stop, silence)
            self.callback(self.ranks.close)
            self.world = self.ranks.meet()

    def run(self, job: Job[Reply]) -> Reply:
        """On rank 0, if there are ranks."""
        return (self.ranks or self._local).run(job, self.timeout)

    def run_here(self, job: Job[Reply]) -> Reply:
        return self._local.run(job, self.timeout)

    def measure(self, job: Job[Measured], parents: Sequence[Path], **listeners: Listener | None) -> Measured:
        """The session's last job, whose private directories are in ``parents``."""
        if self.stop.name:
            raise LongpoleError
        self._has_begun = True
        if self.ranks and self.world:
            # A launcher kills its ranks when one of them dies, or this process, so this host stands ready.
            self.run_here(CleanupOnExit(parents, self.world.scratch))
        try:
            reply = (self.ranks or self._local).run(job, self.timeout, **listeners)
        except BaseException as error:
            left = self._within_trials(self._clean_up_after(self.ranks) if self.ranks else ())
            if isinstance(error, WorkerDied):
                error.left_behind = left
            raise
        left = reply.ending.left_behind
        if self.ranks and left and not reply.ending.has_hung:
            left = tuple(path for path in self._clean_up_after(self.ranks) if path in left)
        elif self.ranks:
            self.ranks.close()
            self.run_here(CleanupOnExit())
        return replace(reply, ending=replace(reply.ending, left_behind=self._within_trials(left)))

    def cause(self, ending: Ending, advice: Mapping[int, str]) -> str | None:
        """Why the measurement ended early, if it did. ``advice`` is by errno."""
        if ending.failure and ending.failure.is_unshared:
            raise InputError(ending.failure.describe(self.timeout, True, advice))
        if ending.failure and not ending.interrupted:
            return ending.failure.describe(self.timeout, bool(self.ranks), advice)
        if self.stop.name or ending.interrupted:
            return f"Interrupted by {self.stop.name or 'a signal'}."
        if self.world and ending.lost_ranks:
            lost = self.world.name_ranks(ending.lost_ranks)
            return f"Lost {lost}: no sign of life for too long. A host may be down or cut off."
        return None

    def _clean_up_after(self, ranks: Ranks) -> tuple[str, ...]:
        ranks.close()
        return self.run_here(CleanupNow())

    def _within_trials(self, left_behind: tuple[str, ...]) -> tuple[str, ...]:
        """A run with layouts has its directories within those of the trials."""
        remaining = self._remove_trials()
        return left_behind if remaining is None else remaining

    def _remove_trials(self) -> tuple[str, ...] | None:
        with suppress(WorkerDied):
            return self.run_here(RemoveTrials())
        return None

    def _interrupt_if_stopped(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, LongpoleError) and self.stop.name:
            when = "" if self._has_begun else " before anything was measured"
            raise KeyboardInterrupt(f"interrupted by {self.stop.name}{when}.") from None

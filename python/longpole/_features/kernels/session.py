"""The commands of one run, within its budgets and its private directory."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import HungError, InputError, LongpoleError
from longpole._base.units import format_size, format_value
from longpole._features.kernels.causes import failure_cause, wrong_placement
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.launchers import launcher_for
from longpole._features.kernels.process import Finished, OutputCheck, run_ranks
from longpole._features.kernels.workspace import Workspace
from longpole._process.hangs import answers, in_background
from longpole._process.launcher import Launcher
from longpole._process.signals import catch_stop_signals
from longpole._worker.directory_jobs import TakeSurvey
from longpole._worker.session import WorkerSession

_UNKNOWN_NEED = 10 * 2**30
_WATCH_SECONDS = 1.0
_QUICK_SECONDS = 5.0
_SWEEP_SECONDS = 20.0
_REMOVAL_SECONDS = 300.0


class KernelSession:
    def __init__(self, case: Case, launched: bool, single_threaded: bool) -> None:
        self._case = case
        self.launcher = launcher_for(case) if launched else None
        self.left_behind: Path | None = None
        self._threads = (os.environ.get("OMP_NUM_THREADS") or "1") if single_threaded else "-"
        self._deadline = math.inf
        self._room = _UNKNOWN_NEED
        self._budget: int | None = None
        self._usage: Future[int] | None = None
        self._watched_at = self._asked_at = time.monotonic()
        self._answer: Future[bool] | None = None
        self._cut_short = self._may_have_leftovers = self._is_seen_by_all = False

    def __enter__(self) -> "KernelSession":
        self._exits = ExitStack()
        self._stop = self._exits.enter_context(catch_stop_signals())
        self._workspace = Workspace(self._case.directory, self._case.hang_timeout)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._exits:
            gone = self._workspace.remove(_QUICK_SECONDS if error or self._cut_short else _REMOVAL_SECONDS)
            self.left_behind = None if gone else self._workspace.path
            if self._may_have_leftovers and not self._is_seen_by_all:
                self._sweep_other_nodes()

    def open(self, ask_ranks: bool) -> Case:
        """Makes the directory, and returns the case with what is now known about it."""
        case = self._case
        with WorkerSession(self._stop, case.hang_timeout) as workers:
            place = workers.run(TakeSurvey(case.directory)).places[0]
        if place.free_bytes is not None:
            self._room = place.free_bytes // 2
        self._workspace.create()
        shared = self._is_shared(self.launcher) if ask_ranks and self.launcher and case.nodes > 1 else True
        self._case = replace(case, direct=bool(place.accepts_direct), shared=shared)
        return self._case

    def _is_shared(self, launcher: Launcher) -> bool:
        called = self.run(["true"])
        if cause := failure_cause(called, f'"{launcher}"') or wrong_placement(called, self._case, launcher):
            raise LongpoleError(cause)
        self._is_seen_by_all = all(rank.sees_directory for rank in called.ranks)
        return self._is_seen_by_all

    def prepare(self, inputs: Mapping[str, str | Path], need: int | None) -> None:
        case, most = self._case, self._case.request.max_bytes
        if need is None:
            self._budget = min(most or _UNKNOWN_NEED, self._room)
        elif most and need > most:
            raise InputError(f"it would write {format_size(need)}, and --max-bytes is {format_size(most)}.")
        elif need // (1 if case.shared else case.nodes) > self._room:
            raise InputError(
                f"it would write {format_size(need)}, over half of the free space in {case.directory}."
            )
        self._workspace.fill(inputs)

    def run(
        self, command: Sequence[object], alone: bool = False, check_output: OutputCheck | None = None
    ) -> Finished:
        """The time limit counts from the first command."""
        self._deadline = min(self._deadline, time.monotonic() + self._case.time_limit)
        if reason := self._reason_to_stop():
            raise LongpoleError(reason)
        launcher = None if alone else self.launcher
        argv = [str(word) for word in command]
        finished = run_ranks(
            launcher, argv, self._threads, self._workspace, self._reason_to_stop, check_output
        )
        self._cut_short |= bool(finished.stopped)
        if launcher and self._case.nodes > 1 and finished.code != 0:
            self._may_have_leftovers = True
        return finished

    def report(self, name: str) -> str:
        """Empty if it cannot be read, so that what the program printed is kept all the same."""
        with suppress(LongpoleError):
            return "" if self._is_hung(decide=False) else self._workspace.read(name)
        return ""

    def _reason_to_stop(self) -> str | None:
        if self._stop.name:
            return f"Stopped by {self._stop.name}."
        is_late = time.monotonic() > self._deadline
        if self._is_hung(decide=is_late):
            return str(HungError(self._case.directory, self._case.hang_timeout))
        if is_late:
            return f"Stopped at its time limit of {format_value(self._case.time_limit, 's')}."
        if self._budget is not None and self._bytes_used() > self._budget:
            return f"Stopped when it had written more than its budget of {format_size(self._budget)}."
        return None

    def _is_hung(self, decide: bool) -> bool:
        """Asks the directory now and then. ``decide`` waits for an answer."""
        case, now = self._case, time.monotonic()
        if self._answer and self._answer.done() and self._answer.result():
            self._answer = None
        if not self._answer and (decide or now > self._asked_at + case.hang_timeout / 2):
            self._answer = in_background(lambda: answers(case.directory, case.hang_timeout))
            self._asked_at = now
        return bool(self._answer and (decide or self._answer.done()) and not self._answer.result())

    def _bytes_used(self) -> int:
        """The result of a look at the directory if one has just ended, and otherwise 0."""
        if self._usage and self._usage.done():
            usage, self._usage, self._watched_at = self._usage, None, time.monotonic()
            return usage.result()
        if not self._usage and time.monotonic() > self._watched_at + _WATCH_SECONDS:
            self._usage = in_background(self._workspace.bytes_used)
        return 0

    def _sweep_other_nodes(self) -> None:
        """Ranks that were killed have left their directories on disks that this host cannot see."""
        end = time.monotonic() + (_QUICK_SECONDS if self._stop.name else _SWEEP_SECONDS)
        sweep = ["/bin/sh", "-c", 'rm -rf -- "$0".[0-9]*', str(self._workspace.path)]
        run_ranks(self.launcher, sweep, "-", self._workspace, lambda: "late" * (time.monotonic() > end))

"""Has the workers carry out a plan, and says why if they ended early."""

import errno
import time
from collections.abc import Callable

from msgspec.structs import replace

from longpole._features.probe.plan import Plan
from longpole._features.probe.result import Progress
from longpole._worker.failure import Ending, Failure, WorkerDied
from longpole._worker.probe_jobs import Outcome, Output, SaveRows
from longpole._worker.session import WorkerSession

_ADVICE = {
    errno.EDQUOT: "Free some of your quota, or try a smaller --size or a lower --concurrency.",
    errno.EFBIG: "Try a smaller --size, or raise ulimit -f.",
    errno.EMFILE: "Try a lower --concurrency, or raise ulimit -n.",
    errno.EAGAIN: "Try a lower --concurrency, or raise ulimit -u.",
    errno.ENOMEM: "Try a smaller --size or a lower --concurrency.",
    errno.ENODATA: "The file has become shorter.",
}
_IF_DIRECT = {errno.EINVAL: "It may not allow O_DIRECT at this size. Try --bypass fsync."}


def measure(
    plan: Plan, began: float, session: WorkerSession, progress: Callable[[Progress], None] | None
) -> tuple[Outcome, str | None]:
    def show(counts: tuple[int, int]) -> None:
        if progress:
            state = *counts, time.monotonic() - began
            progress(Progress(plan.fraction_done(*state), *state))

    if plan.options.dry_run:
        return Outcome("dry_run", (), Ending()), session.cause(Ending(), {})
    session.timeout = plan.limits.timeout
    job, death = plan.for_worker(time.monotonic() - began), None
    saver = _RowSaver(session, job.output)
    try:
        outcome = session.measure(
            job, [each.directory for each in job.targets], progress=show, rows=saver.add
        )
    except WorkerDied as error:
        if not session.ranks:
            raise
        outcome, death = Outcome("error", (), Ending(left_behind=error.left_behind)), str(error)
    if session.ranks:
        outcome = saver.finish(outcome)
    ending = outcome.ending
    cause = session.cause(ending, _ADVICE | _IF_DIRECT if plan.bypass == "direct" else _ADVICE) or death
    if (ending.has_hung or ending.lost_ranks) and any(step.api != "posix" for step in plan.cycle):
        cause = f"{cause} MPI-IO can also hang on a lost host, a full disk or a quota."
    return outcome, cause


class _RowSaver:
    """Has the worker on this host save the ranks' rows, since the sample file's mount may hang too."""

    def __init__(self, session: WorkerSession, output: Output) -> None:
        self._session, self._output = session, output
        self._unsaved, self._saved = "", 0
        self._failure: Failure | None = None

    def add(self, rows: str) -> None:
        self._unsaved += rows
        if not self._failure:
            self._failure = self._save()
        if self._failure and self._session.ranks:
            self._session.ranks.ask_to_stop()

    def finish(self, outcome: Outcome) -> Outcome:
        if failure := self._failure:
            # A disk that was full may have room now that the probe's files are gone.
            failure = (self._save() if failure.errno and self._saved else None) or failure
            ending = replace(outcome.ending, failure=failure, interrupted=False)
            outcome = replace(outcome, stopped="error" if failure.errno else "timeout", ending=ending)
        return replace(outcome, n=self._saved)

    def _save(self) -> Failure | None:
        if not (failure := self._session.run_here(SaveRows(self._output, not self._saved, self._unsaved))):
            self._unsaved, self._saved = "", self._saved + self._unsaved.count("\n")
        return failure

"""A run across hosts, seen from the host that started it. The samples are saved here."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from longpole._features.probe.failure import Failure
from longpole._features.probe.outcome import Outcome, Tally
from longpole._features.probe.plan import Plan
from longpole._worker import Ranks, Worker, WorkerDied, nanoseconds, raw_path

_SWEEP_SECONDS = 10.0


class _Scribe:
    """Has the worker on this host save the rows, since the sample file's mount may hang too."""

    def __init__(self, plan: Plan, local: Worker, on_failure: Callable[[], None]) -> None:
        self._job = {"output": plan.output, "first": True, "timeout": nanoseconds(plan.limits.timeout)}
        self._local, self._on_failure = local, on_failure
        self._unsaved = ""
        self.n = 0
        self.failure: Failure | None = None

    def take(self, rows: str) -> None:
        self._unsaved += rows
        if not self.failure:
            self._save()

    def finish(self) -> None:
        """A disk that was full may have room now that the probe's files are gone."""
        if self.failure and self.failure.errno and self.n:
            self._save()

    def _save(self) -> None:
        if failure := self._local.run("save", {**self._job, "rows": self._unsaved}):
            self.failure = msgspec.convert(failure, Failure)
            self._on_failure()
        else:
            self.n += self._unsaved.count("\n")
            self._unsaved, self._job["first"] = "", False


def run_across_hosts(
    plan: Plan, job: dict[str, Any], ranks: Ranks, local: Worker, on_progress: Callable[[Any], None]
) -> Outcome:
    scribe = _Scribe(plan, local, ranks.ask_to_stop)
    sweep = {
        "parents": [raw_path(target.directory) for target in plan.targets],
        "name": job["scratch"],
        "timeout": nanoseconds(min(plan.limits.timeout, _SWEEP_SECONDS)),
    }
    # A launcher kills its ranks when this process is killed, so the worker here stands ready.
    local.run("will", sweep)
    try:
        outcome = msgspec.convert(ranks.run("probe", job, on_progress, scribe.take), Outcome)
    except WorkerDied as death:
        outcome = Outcome("error", (Tally(),) * len(plan.steps), death=str(death))
    finally:
        ranks.close()
        local.run("will", None)
    is_hung = outcome.failure is not None and outcome.failure.errno is None
    if outcome.death or (outcome.left_behind and not is_hung):
        remaining = local.run("sweep", sweep)
        left_behind = (path for path in remaining if outcome.death or path in outcome.left_behind)
        outcome = replace(outcome, left_behind=tuple(left_behind))
    scribe.finish()
    if scribe.failure:
        outcome = replace(
            outcome, stopped="error" if scribe.failure.errno else "timeout", failure=scribe.failure
        )
    return replace(outcome, n=scribe.n)

"""The worker's account of a run."""

import msgspec

from longpole._probe.failure import Failure
from longpole._probe.options import Step
from longpole._probe.result import StepSummary


class Tally(msgspec.Struct, frozen=True):
    """A step's successful requests. Times are in nanoseconds."""

    n: int = 0
    total: int = 0
    slowest: int = 0
    at_memory_speed: int = 0

    def summary(self, step: Step) -> StepSummary:
        mean, slowest = (self.total / self.n / 1e9, self.slowest / 1e9) if self.n else (None, None)
        return StepSummary(step.op, step.size, step.concurrency, self.n, mean, slowest)


class Outcome(msgspec.Struct, frozen=True):
    stopped: str
    tallies: tuple[Tally, ...]
    n: int = 0
    bytes_moved: int = 0
    failure: Failure | None = None
    left_behind: tuple[str, ...] = ()

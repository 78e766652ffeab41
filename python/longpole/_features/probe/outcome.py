"""The worker's account of a run."""

from dataclasses import asdict

import msgspec

from longpole._features.probe.failure import Failure
from longpole._features.probe.options import Step
from longpole._features.probe.result import StepSummary


class Tally(msgspec.Struct, frozen=True):
    """A step's successful requests. Times are in nanoseconds."""

    n: int = 0
    total: int = 0
    slowest: int = 0
    at_memory_speed: int = 0
    merge_overhead: int | None = None

    def summary(self, step: Step) -> StepSummary:
        mean, slowest = (self.total / self.n / 1e9, self.slowest / 1e9) if self.n else (None, None)
        overhead = None if self.merge_overhead is None else self.merge_overhead / 1e9
        kind = asdict(step)
        del kind["native_stripes"], kind["habit"], kind["writes_per_file"], kind["one_host"]
        return StepSummary(**kind, n=self.n, mean=mean, slowest=slowest, merge_overhead=overhead)


class Outcome(msgspec.Struct, frozen=True):
    stopped: str
    tallies: tuple[Tally, ...]
    n: int = 0
    bytes_moved: int = 0
    failure: Failure | None = None
    lost_ranks: tuple[int, ...] = ()
    ignored_hints: tuple[str, ...] = ()
    left_behind: tuple[str, ...] = ()
    death: str | None = None
    """Why there is no account from rank 0, if there is none. Then only ``n`` is known."""

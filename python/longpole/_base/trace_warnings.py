"""What stands between a trace and a faithful replay, in words."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.trace_gaps import Gap, gap_warnings
from longpole._base.units import format_value
from longpole._base.wording import counted

# Waiting with no known cause is worth a warning from this share of the run, and this many seconds.
_UNEXPLAINED_SHARE = 0.05
_UNEXPLAINED_SECONDS = 0.02
_NAMED_WAITS = 8
_TOO_MUCH = "That could change an answer by a tenth or more"


class Stuck(msgspec.Struct, frozen=True):
    task: str
    gate: int
    origin: str


class TraceWarnings(msgspec.Struct, frozen=True):
    gaps: tuple[Gap, ...]
    blinding: tuple[str, ...]
    """The codes of the gaps that could change an answer by a tenth, the worst first."""
    command: tuple[str, ...]
    unmatched: int
    unexplained: tuple[float, str] | None
    cycle: tuple[Stuck, ...] | None

    def refuse_unusable(self) -> None:
        """For the commands that say how long the job would take."""
        if self.blinding:
            worst = next(one for one in gap_warnings(self.gaps, self.command) if one.code == self.blinding[0])
            raise InputError(f"{worst.message} {_TOO_MUCH}, so there is none. {worst.advice}")
        if self.cycle:
            raise InputError(self._describe_cycle())

    def caveats(self, seconds: float) -> Iterator[Caveat]:
        for one in gap_warnings(self.gaps, self.command):
            refused = f" {_TOO_MUCH}, so replay, forecast and diagnose refuse this trace."
            yield replace(one, message=one.message + refused) if one.code in self.blinding else one
        if self.unmatched:
            yield Caveat(
                "unmatched_messages",
                f"the trace has no sender for {counted(self.unmatched, 'MPI message')}.",
                "Those waits last as long in a replay as they did here.",
            )
        waited, task = self.unexplained or (0.0, "")
        if waited > max(_UNEXPLAINED_SHARE * seconds, _UNEXPLAINED_SECONDS):
            yield Caveat(
                "unexplained_waiting",
                f"{task} waited {format_value(waited, 's')} of {format_value(seconds, 's')} for something "
                "that the trace does not name, such as shared memory or a program outside the trace.",
                "A replay takes that time as fixed, even if it would change with the storage. "
                "To find what it waits for, trace with --throttle.",
            )
        if self.cycle:
            yield Caveat("dependency_cycle", self._describe_cycle())

    def _describe_cycle(self) -> str:
        cycle = self.cycle or ()
        waits = [
            f"{one.task} waits for {other.task} ({one.origin} {one.gate})"
            for one, other in zip(cycle[:_NAMED_WAITS], (*cycle[1:], cycle[0]), strict=False)
        ]
        rest = f", and so on through {len(cycle):,} tasks" * (len(cycle) > _NAMED_WAITS)
        return (
            f"the trace has a dependency cycle, so it cannot be replayed: {', '.join(waits)}{rest}. "
            "To see those waits, use longpole show --text."
        )

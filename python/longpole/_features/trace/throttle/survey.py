"""What the unthrottled run says: whom to throttle, when a task counts as blocked, and what it will cost."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import msgspec

from longpole._base.errors import InputError

_MS = 1_000_000
_PERIODS = (1000, 100, 10, 5, 1)
_NAMED = 8


class Task(msgspec.Struct, frozen=True):
    label: str
    name: dict[str, Any]
    calls: int
    is_alone: bool
    """Whoever lives during its calls only awaits its end."""

    def holds(self, every: int) -> int:
        return -(-self.calls // every)


class Survey(msgspec.Struct, frozen=True):
    """Times are in nanoseconds."""

    length: int
    exit_code: int
    roles: list[list[Task]]
    longest_computation: int
    longest_call: int
    longest_delivery: int

    @property
    def tasks(self) -> list[Task]:
        return [task for role in self.roles for task in role]

    def limits(self, blocked_after: float | None) -> dict[str, int]:
        """A limit that is too long only costs time, so each has a wide margin."""
        computing = int(blocked_after * 1e9) if blocked_after else 2 * self.longest_computation + 20 * _MS
        calling = 4 * self.longest_call + 200 * _MS
        return {
            "computing": computing,
            "calling": calling,
            "messaging": min(2 * self.longest_delivery + 3 * _MS, computing),
            "holding": 5 * self.length + 10 * computing + calling + 3000 * _MS,
        }

    def cost(self, tasks: Sequence[Task], every: int, blocked_after: float | None) -> tuple[float, float]:
        """In seconds: if the others' waits are always seen at once, and if they never are."""
        limits, holds = self.limits(blocked_after), sum(task.holds(every) for task in tasks)
        runs = len(tasks) * self.length
        return (runs + holds * limits["messaging"]) / 1e9, (2 * runs + holds * limits["computing"]) / 1e9

    def periods(self, first: int | None) -> list[int]:
        """From coarse to fine. Of those that hold only a task's first call, one is enough."""
        most = max((task.calls for task in self.tasks), default=0)
        first = first or next(period for period in _PERIODS if period < most or period == 1)
        return [first, *(period for period in _PERIODS if period < min(first, max(most, 2)))]

    def choose(self, wanted: str | int | tuple[str, ...]) -> list[Task]:
        if wanted == "all":
            return self.tasks
        roles = [_spread([task for task in role if not task.is_alone]) for role in self.roles]
        if wanted == "auto":
            return [task for role in roles for task in role[:2]]
        if isinstance(wanted, int):
            turns = zip_longest(*roles)
            return [task for turn in turns for task in turn if task][:wanted]
        known = {task.label: task for task in self.tasks}
        if unknown := [label for label in wanted if label not in known]:
            listed = ", ".join(list(known)[:_NAMED]) + " and others" * (len(known) > _NAMED)
            raise InputError(f'no task "{unknown[0]}" can be throttled. These can: {listed or "none"}.')
        return [known[label] for label in wanted]


def _spread(role: Sequence[Task]) -> list[Task]:
    """The first and the last, which are the likeliest to differ, and then those between."""
    return [*role[:1], *role[:0:-1]]

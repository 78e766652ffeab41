"""What every kernel has, and what it is given to run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longpole._base.runs import Entry, Metric, Subject
from longpole._base.units import parse_size
from longpole._features.kernels.parameters import Parameter, takes
from longpole._features.kernels.request import Request

LONGEST_HANG_TIMEOUT = 60.0


@dataclass(frozen=True)
class Case:
    """A request with its defaults filled in. The later fields are found out on the compute node."""

    request: Request
    subject: Subject
    nodes: int
    ranks: int
    settings: Mapping[str, str]
    time_limit: float
    program: Path = Path()
    directory: Path = Path()
    direct: bool = False
    """Whether the directory accepts O_DIRECT."""
    shared: bool = True
    """Whether all nodes see the same directory."""

    @property
    def quick(self) -> bool:
        return self.request.quick

    @property
    def hang_timeout(self) -> float:
        """Seconds after which a file system that does not answer counts as hung."""
        return hang_timeout_within(self.time_limit)

    def number(self, name: str) -> int:
        """The setting of a count or a size."""
        return parse_size(self.settings[name])


class Kernel(ABC):
    name: str
    summary: str
    source = ""
    """Where its program is to be had."""
    storage = False
    """Whether it measures its directory."""
    parameters: Mapping[str, Parameter] = takes()
    variants: tuple[Mapping[str, str], ...] = ({},)
    """The settings that are worth a series each."""
    least_ranks = 1
    has_quick_size = True

    def programs(self, case: Case) -> tuple[str, ...]:
        """The names that its executable goes by, the best first. Empty if it needs none."""
        return ()

    def ranks_for(self, nodes: int, offered: int) -> int:
        """How many of the ranks it can use. Raises ``InputError`` if it cannot run on so many nodes."""
        return offered

    def check_request(self, case: Case) -> None:  # noqa: B027
        """Raises ``InputError`` if the settings do not go together."""

    @abstractmethod
    def run(self, case: Case) -> Entry:
        """May raise ``LongpoleError`` as long as there is no output to keep."""


def hang_timeout_within(time_limit: float) -> float:
    """Half of the limit, so that a mount that hangs from the start is reported within it."""
    return min(max(time_limit / 2, 5.0), LONGEST_HANG_TIMEOUT)


def time_metrics(wall: float, cpu: tuple[float, float] | None) -> list[Metric]:
    """``cpu`` is the user and system time of all ranks together, if that is known."""
    times = zip(("wall_time", "user_time", "system_time"), (wall, *(cpu or ())), strict=False)
    return [Metric(name, round(seconds, 4), "s", "smaller") for name, seconds in times]

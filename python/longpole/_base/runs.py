"""One run of a benchmark, whether it was just parsed or comes from the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from longpole._base.results import Result

Better = Literal["larger", "smaller"]
Status = Literal["ok", "suspect", "failed"]
HUNG = "seems to be hung"
"""In the cause of a run that failed for that reason. Stores hold these words, so they never change."""


@dataclass(frozen=True)
class Metric(Result):
    """A finite value, in ``s``, ``B``, ``B/s``, ``op/s`` or ``flop/s`` where one of them applies."""

    name: str
    """Unique within its run."""
    value: float
    unit: str | None = None
    better: Better | None = None


@dataclass(frozen=True)
class TargetScore(Result):
    """One target of a probe, against the others in the same run."""

    name: str
    relative_time: float
    """The median of its response times, each over the median of all like requests."""
    slowdown: float
    """As ``blame`` gives it."""
    p_value: float
    """The chance that it would look so slow if it were like the others."""


@dataclass(frozen=True)
class CostQuestion:
    """The job whose loss to a slow target is wanted. By default it sends a request to each target."""

    slowest_of: int | None = None
    trace: str | None = None


@dataclass(frozen=True)
class Subject(Result):
    """What was run, and where. Runs of one subject are comparable, and each of its metrics is a series."""

    kernel: str
    resource: str = ""
    file_system: str = ""
    nodes: int | None = None
    ranks: int | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((self.kernel, self.resource, self.file_system, *sorted(self.parameters.items())))

    def __str__(self) -> str:
        counts = [(self.nodes, "node"), (self.ranks, "rank")]
        details = [f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts if count]
        details += [f"{name}={value}" for name, value in sorted(self.parameters.items())]
        place = ":".join(filter(None, (self.resource, self.file_system)))
        return ", ".join([f"{self.kernel} on {place}" if place else self.kernel, *details])

    def is_incidental(self, metric: str) -> bool:
        """How long a job took says little about a file system."""
        return bool(self.file_system) and metric in ("wall_time", "user_time", "system_time")


@dataclass(frozen=True)
class Run(Result):
    tool: str
    """Whose output it is, such as "ior". Several kernels may run one tool."""
    status: Status
    metrics: tuple[Metric, ...]
    subject: Subject
    time: datetime | None = None
    """When it began, with a time zone. A stored run always has one."""
    cause: str | None = None
    """Why it is failed or suspect."""
    version: str | None = None
    node_list: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    """The file that it was imported from, or the job that it ran as."""
    id: str | None = None
    """None unless it is stored."""
    notes: tuple[str, ...] = ()
    excluded: bool = False
    targets: tuple[TargetScore, ...] = ()

    @property
    def has_hung(self) -> bool:
        return self.status == "failed" and HUNG in (self.cause or "")


@dataclass(frozen=True)
class Entry:
    """A run to be stored, with the files that it came from."""

    run: Run
    files: Mapping[str, bytes | Path] = field(default_factory=dict)
    """``OUTPUT``, ``SAMPLES`` and ``COST_QUESTION`` have a meaning; other names are only kept."""
    identity: str | None = None
    """Entries with one identity are one run, however often they are recorded. None is always new."""


OUTPUT = "output.txt"
SAMPLES = "samples.csv.gz"
COST_QUESTION = "cost.json"

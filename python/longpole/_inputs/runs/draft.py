"""A run while it is being read, and what a reader of a tool's output is."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from typing import Any

from longpole._base.runs import Better, Metric, Run, Status, Subject
from longpole._inputs.runs.measures import better_of, measure
from longpole._inputs.runs.printout import Printout, number
from longpole._inputs.runs.zones import in_zone

DIRECTORY = "directory"
"""The key in a run's environment for the top of the path that it tested."""

_NEVER_NEGATIVE = ("s", "B", "B/s", "op/s", "flop/s")
# These say where file systems are mounted, and not which one it is.
_MOUNT_ROOTS = ("mnt", "net", "media", "fs", "nfs", "gpfs", "lustre", "lus", "global", "p", "dev")


@dataclass
class Draft:
    version: str | None = None
    began: datetime | None = None
    nodes: int | None = None
    ranks: int | None = None
    hosts: Iterable[str] = ()
    parameters: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    failure: str | None = None
    doubt: str | None = None
    """Why the numbers, though they are there, may be wrong."""
    iterations: list["Draft"] = field(default_factory=list)
    """The metrics of each repetition, where the tool prints them."""
    lines: Sequence[int] | None = None
    """Its own lines, where one printout may hold very many runs."""
    fingerprint: str | None = None
    """Set where one file can report the same run twice. The last report holds."""
    progress: tuple[float, float] | None = None
    """Work done and time taken so far, where reports of a run that goes on have no fingerprint."""

    def continues(self, earlier: "Draft") -> bool:
        """Runs that only began together, on several hosts, are given the same work or the same time."""
        if not (self.progress and earlier.progress and self.began and earlier.began):
            return False
        is_further = all(now > then for now, then in zip(self.progress, earlier.progress, strict=True))
        is_repeated = (self.progress, self.metrics) == (earlier.progress, earlier.metrics)
        began_together = abs(self.began - earlier.began) <= timedelta(seconds=1)
        return began_together and self.parameters == earlier.parameters and (is_further or is_repeated)

    def add(self, name: str, value: object, unit: str | None = None, better: Better | None = None) -> None:
        """Adds a metric, unless it is there already or ``value`` is no number."""
        scale, found = measure(unit), number(value)
        if found is not None and name not in self.metrics and math.isfinite(kept := scale.of(found)):
            self.metrics[name] = Metric(name, kept, scale.unit, better or better_of("", unit))

    def add_wall_time(self, ended: datetime | None) -> None:
        """From times that are printed in whole seconds, so a shorter run has none."""
        if self.began and ended and ended > self.began:
            self.add("wall_time", (ended - self.began).total_seconds(), "s")

    def describe(self, **parameters: object) -> None:
        """Sets parameters. True is "yes", and what is false or empty is left out."""
        self.parameters |= {
            name: "yes" if value is True else str(value) for name, value in parameters.items() if value
        }

    def note(self, **environment: object) -> None:
        self.environment |= {name: str(value) for name, value in environment.items() if value}

    def note_directory(self, *paths: str | None) -> None:
        """From the first that is absolute."""
        path = next((path for path in paths if path and path.startswith("/")), "")
        if (parts := path.strip("/").split("/"))[0]:
            self.environment[DIRECTORY] = "/" + "/".join(parts[: 2 if parts[0] in _MOUNT_ROOTS else 1])

    def run(self, tool: str, zone: tzinfo | None) -> Run:
        """A failed run has no metrics: what it did print may be cut or wrong."""
        failure = self.failure or (None if self.metrics else "the output holds no results")
        negative = (each for each in self.metrics.values() if each.value < 0 and each.unit in _NEVER_NEGATIVE)
        doubt = self.doubt or next((f"its {each.name} is negative" for each in negative), None)
        status: Status = "failed" if failure else "suspect" if doubt else "ok"
        return Run(
            tool=tool,
            status=status,
            metrics=() if failure else tuple(self.metrics.values()),
            subject=Subject(tool, nodes=self.nodes, ranks=self.ranks, parameters=self.parameters),
            time=self.began and in_zone(self.began, zone),
            cause=failure or doubt,
            version=self.version,
            node_list=tuple(sorted(set(self.hosts))),
            environment=self.environment | ({"version": self.version} if self.version else {}),
        )


@dataclass(frozen=True)
class Reader:
    """How to find and read one format of one tool. The patterns are those of ``Printout``."""

    tool: str
    read: Callable[[Printout], Iterable[Draft]]
    begin: str | None
    """The line with which an invocation begins. Without one, the reader gives each draft its lines."""
    end: str
    """What follows the last such line is other programs' output, and no part of the run's identity."""
    sign: str | None = None
    """Gives the format away where no line marks the beginning."""
    identify: Callable[[Run], tuple[Hashable, Any]] | None = None
    """If the tool reports a run in several files: what they all share, and a rank by how much each says."""

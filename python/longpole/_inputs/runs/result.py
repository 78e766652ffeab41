"""What reading files gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from longpole._base.results import Caveat
from longpole._base.runs import Entry, Run


@dataclass(frozen=True)
class Reading:
    entries: tuple[Entry, ...]
    """In the order of the files and their rows. A run has no time if its file gives none."""
    warnings: tuple[Caveat, ...] = ()
    units: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    """For each metric of a table, the unit that it was written in and that unit's size."""
    blanks: tuple[Run, ...] = ()
    """Runs that left neither a result nor a cause: empty rows, and files named like those that were read."""

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(entry.run for entry in self.entries)

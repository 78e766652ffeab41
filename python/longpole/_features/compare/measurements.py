"""One side of a comparison, whatever it was read from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Caveat
from longpole._base.runs import Better, Subject
from longpole._base.samples import Floats
from longpole._models.summary import correlation_time
from longpole._store import History

Mask = NDArray[np.bool_]
SAMPLED = "samples"
"""The kernel of values that come from no run."""


@dataclass(frozen=True)
class Measurement:
    """The values of one metric, in the order in which they were taken."""

    subject: Subject
    name: str
    values: Floats
    unit: str | None
    better: Better | None
    spelled: tuple[str, float] | None = None
    """The unit that a table gave the values in, and its size in ``unit``."""

    @cached_property
    def correlation_time(self) -> float:
        """How many consecutive values are worth one independent value, since they met the same load."""
        return correlation_time(self.values)


@dataclass(frozen=True)
class Tally:
    """How one subject's runs or requests ended."""

    subject: Subject
    noun: Literal["run", "request"]
    n: int
    failed: int = 0
    suspect: int = 0
    blank: int = 0
    """Those that left neither a value nor a cause."""
    bursts: int = 0
    """How many spells the failures came in."""


def tally_of(subject: Subject, noun: Literal["run", "request"], failed: Mask, **others: int) -> Tally:
    bursts = np.count_nonzero(np.diff(failed.astype(int), prepend=0) == 1)
    return Tally(subject, noun, len(failed), int(failed.sum()), bursts=int(bursts), **others)


@dataclass(frozen=True)
class Evidence:
    name: str
    measurements: Sequence[Measurement]
    environments: Mapping[Subject, Mapping[str, str]] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    warnings: tuple[Caveat, ...] = ()
    tallies: Sequence[Tally] = ()


def evidence_of(name: str, chosen: Iterable[tuple[History, Mask]]) -> Evidence:
    """From the runs of each history that its mask takes."""
    measurements, tallies = [], []
    environments: dict[Subject, Mapping[str, str]] = {}
    for history, taken in chosen:
        statuses = np.array(history.statuses, dtype=str)
        suspect = int((statuses[taken] == "suspect").sum())
        tallies.append(tally_of(history.subject, "run", statuses[taken] == "failed", suspect=suspect))
        good = np.flatnonzero(taken & (statuses != "failed"))
        environments[history.subject] = next(filter(None, (history.environments[i] for i in good[::-1])), {})
        for metric, column in history.metrics.items():
            if len(values := column.values[good][np.isfinite(column.values[good])]):
                measurements.append(Measurement(history.subject, metric, values, column.unit, column.better))
    return Evidence(name, measurements, environments, tallies=tallies)

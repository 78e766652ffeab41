"""One side of a comparison, whatever it was read from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from longpole._base.results import Caveat
from longpole._base.runs import Better, Subject
from longpole._base.samples import Floats
from longpole._base.wording import counted
from longpole._history.store import History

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
    correlation_time: float = 1
    """How many consecutive values are worth one independent value."""
    assumed: bool = False
    """Whether ``better`` is only a guess."""
    spelled: tuple[str, float] | None = None
    """The unit that a table gave the values in, and its size in ``unit``."""


@dataclass(frozen=True)
class Evidence:
    name: str
    measurements: Sequence[Measurement]
    environments: Mapping[Subject, Mapping[str, str]] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    warnings: tuple[Caveat, ...] = ()


def evidence_of(side: str, name: str, chosen: Iterable[tuple[History, Mask]]) -> Evidence:
    """From the runs of each history that its mask takes."""
    measurements, statuses = [], []
    environments: dict[Subject, Mapping[str, str]] = {}
    for history, taken in chosen:
        its_statuses = np.array(history.statuses, dtype=str)
        statuses += its_statuses[taken].tolist()
        good = np.flatnonzero(taken & (its_statuses != "failed"))
        environments[history.subject] = next(filter(None, (history.environments[i] for i in good[::-1])), {})
        for metric, column in history.metrics.items():
            if len(values := column.values[good][np.isfinite(column.values[good])]):
                measurements.append(Measurement(history.subject, metric, values, column.unit, column.better))
    return Evidence(name, measurements, environments, warnings=_status_warnings(side, statuses))


def _status_warnings(side: str, statuses: Sequence[str]) -> tuple[Caveat, ...]:
    of_all = f"of {counted(len(statuses), 'run')} {side}"
    warnings = []
    if failed := statuses.count("failed"):
        warnings.append(Caveat("failed_runs", f"left out {failed:,} {of_all}, which failed."))
    if suspect := statuses.count("suspect"):
        message = f"{suspect:,} {of_all} {'is' if suspect == 1 else 'are'} marked suspect, and counted."
        warnings.append(Caveat("suspect_runs", message))
    return tuple(warnings)

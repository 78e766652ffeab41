"""One subject's runs as columns, which is how they are judged and drawn."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from longpole._base.runs import Better, Run, Status, Subject

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from longpole._base.samples import Floats

Layout = tuple[tuple[str, str | None, Better | None], ...]
"""The name, unit and direction of each of a run's metrics."""


def layout_of(run: Run) -> Layout:
    return tuple((metric.name, metric.unit, metric.better) for metric in run.metrics)


def scores_of(run: Run) -> list[float]:
    """Three numbers for each of its targets."""
    return [number for one in run.targets for number in (one.relative_time, one.slowdown, one.p_value)]


@dataclass(frozen=True)
class Visits:
    """One target's scores, in the runs that probed it."""

    runs: "NDArray[np.intp]"
    relative_times: "Floats"
    slowdowns: "Floats"
    p_values: "Floats"


@dataclass(frozen=True)
class Column:
    unit: str | None
    better: Better | None
    values: "Floats"
    """NaN where a run lacks the metric. A failed run may have a value."""


@dataclass(frozen=True)
class History:
    """Every sequence has one item per run, in time order."""

    subject: Subject
    ids: tuple[str | None, ...]
    times: "Floats"
    """Seconds since 1970, or NaN."""
    statuses: tuple[Status, ...]
    node_lists: tuple[tuple[str, ...], ...]
    environments: tuple[Mapping[str, str], ...]
    metrics: Mapping[str, Column]
    hung: tuple[bool, ...]
    """Whether it failed because its file system hung."""
    targets: Mapping[str, Visits]

    @classmethod
    def of(cls, runs: Iterable[Run]) -> list["History"]:
        """One history for each subject. Unless all its runs have a time, they keep their order."""
        by_subject: dict[Subject, list[Run]] = {}
        for run in runs:
            by_subject.setdefault(run.subject, []).append(run)
        return [_history(subject, its_runs) for subject, its_runs in by_subject.items()]


def _seconds(run: Run) -> float:
    return run.time.timestamp() if run.time else math.nan


def _history(subject: Subject, runs: list[Run]) -> History:
    import numpy as np

    if all(run.time for run in runs):
        runs = sorted(runs, key=_seconds)
    return History(
        subject,
        tuple(run.id for run in runs),
        np.array([_seconds(run) for run in runs]),
        tuple(run.status for run in runs),
        tuple(run.node_list for run in runs),
        tuple(run.environment for run in runs),
        columns([layout_of(run) for run in runs], [[m.value for m in run.metrics] for run in runs]),
        tuple(run.has_hung for run in runs),
        visits([[one.name for one in run.targets] for run in runs], [scores_of(run) for run in runs]),
    )


def visits(names: Sequence[Sequence[str]], scores: Sequence[Sequence[float]]) -> dict[str, Visits]:
    """From each run's targets and their scores."""
    import numpy as np

    known: dict[str, int] = {}
    codes = np.array([known.setdefault(name, len(known)) for some in names for name in some], np.intp)
    runs = np.repeat(np.arange(len(names)), [len(some) for some in names]) if known else codes
    table = np.concatenate([[], *filter(len, scores)]).reshape(-1, 3)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    return {name: Visits(runs[rows[code]], *table[rows[code]].T) for name, code in known.items()}


def columns(layouts: Sequence[Layout], rows: Sequence[Sequence[float]]) -> dict[str, Column]:
    """A metric whose unit changed becomes two. The newest run's direction holds."""
    import numpy as np

    positions: dict[Layout, list[int]] = {}
    for position, layout in enumerate(layouts):
        positions.setdefault(layout, []).append(position)
    found: dict[str, Column] = {}
    for layout, where in sorted(positions.items(), key=lambda item: -item[1][-1]):
        block = np.array([rows[position] for position in where], dtype=float)
        for (name, unit, better), values in zip(layout, block.T, strict=True):
            if name in found and found[name].unit != unit:
                name = f"{name} ({unit or 'no unit'})"
            if name not in found:
                found[name] = Column(unit, better, np.full(len(layouts), np.nan))
            found[name].values[where] = values
    return found

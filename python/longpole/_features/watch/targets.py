"""Which targets have been slower than their peers in the same runs, and from when to when.

A run's p-value becomes an e-value, whose mean is at most 1 for a healthy target (Vovk and Wang, 2021). Its
logarithms are summed as in Page's CUSUM, which reaches h by chance no more than once in exp(h) runs.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from longpole._base.runs import Run
from longpole._base.samples import Floats
from longpole._features.blame.options import Criteria
from longpole._store.history import Visits

RUNS_PER_FALSE_ALERT = 10_000
HEALTHY_RUNS = 2
"""This many in a row end a spell."""
_LEAST_SLOWDOWN = Criteria().min_slowdown
_KAPPA = 0.2
# Of the threshold. No single run is enough, since another job may have kept one target busy.
_MOST_FROM_A_RUN = 0.6
_DOUBTFUL = 0.5


@dataclass(frozen=True)
class Spell:
    """Positions are among the target's visits."""

    slow: list[int]
    """Those in which it was slow."""
    slowdown: float
    confirmed: bool
    healthy_from: int | None = None


def spells_of(visits: Visits, targets: int) -> Iterator[Spell]:
    """The confirmed ones, and one at the end that is doubtful. ``targets`` are watched in all."""
    threshold = math.log(targets * RUNS_PER_FALSE_ALERT)
    slowdowns, logs = visits.slowdowns.tolist(), np.log(visits.slowdowns).tolist()
    slow: list[int] = []
    total, log_sum, healthy, confirmed = 0.0, 0.0, 0, False
    for position, evidence in enumerate(np.minimum(_evidence(visits), _MOST_FROM_A_RUN * threshold).tolist()):
        if not slow and evidence <= 0:
            continue
        # A target that is barely slow enough must not recover by chance, and alert again.
        least = min(_LEAST_SLOWDOWN, math.exp(log_sum / len(slow) / 2)) if confirmed else _LEAST_SLOWDOWN
        if slowdowns[position] >= least:
            slow.append(position)
            log_sum, healthy = log_sum + logs[position], 0
        else:
            healthy += 1
        total += evidence
        confirmed = confirmed or total >= threshold
        if healthy == HEALTHY_RUNS or not (confirmed or total > 0):
            if confirmed:
                yield Spell(slow, math.exp(log_sum / len(slow)), True, slow[-1] + 1)
            slow, total, log_sum, healthy, confirmed = [], 0.0, 0.0, 0, False
    if confirmed or (total >= _DOUBTFUL * threshold and not healthy):
        yield Spell(slow, math.exp(log_sum / len(slow)), confirmed)


def _evidence(visits: Visits) -> Floats:
    p_values = np.where(visits.slowdowns >= _LEAST_SLOWDOWN, np.maximum(visits.p_values, 1e-300), 1.0)
    return math.log(_KAPPA) + (_KAPPA - 1) * np.log(p_values)


def to_recheck(runs: Iterable[Run]) -> tuple[str, ...]:
    """The targets against which these runs hold some evidence, the clearest first."""
    scores = sorted((one for run in runs for one in run.targets), key=lambda one: one.p_value)
    slow = (one for one in scores if one.slowdown >= _LEAST_SLOWDOWN and one.p_value ** (1 - _KAPPA) < _KAPPA)
    return tuple(dict.fromkeys(one.name for one in slow))


def is_withdrawn(visits: Visits, probed: NDArray[np.intp]) -> bool:
    """Whether the runs ``probed`` have passed it over for longer than its turn explains."""
    places = np.searchsorted(probed, visits.runs)
    return bool(len(probed) - 1 - places[-1] > np.diff(places, prepend=-1)[-20:].max() + HEALTHY_RUNS)

"""Series with known changes, and how a detector is scored when it judges them after every run."""

from collections.abc import Callable, Sequence

import numpy as np
from longpole._base.samples import Floats

Detector = Callable[[Floats], Sequence[int]]
NOISES = ("normal", "stragglers", "AR(0.5)")
RUNS, STEP_AT = 200, 100
MARGIN = 5
"""Changes this close are the same one."""


def noisy(noise: str, seed: int, step: float = 0, runs: int = RUNS) -> Floats:
    """Times of 100 with a deviation of 3, which rise by ``step`` deviations halfway."""
    rng = np.random.default_rng([seed, NOISES.index(noise)])
    errors = rng.normal(size=runs)
    if noise == "AR(0.5)":
        for run in range(1, runs):
            errors[run] = 0.5 * errors[run - 1] + 0.75**0.5 * errors[run]
    values: Floats = 100 + 3 * (errors + step * (np.arange(runs) >= runs // 2))
    if noise == "stragglers":
        values *= np.where(rng.random(runs) < rng.uniform(0.1, 0.15), 1.2 + rng.pareto(2, runs) / 2, 1)
    return values


def false_changes(detector: Detector, values: Floats) -> int:
    """Each counts once, even if a later run takes it back."""
    seen: list[int] = []
    for runs in range(10, len(values) + 1):
        for index in detector(values[:runs]):
            if all(abs(index - earlier) > MARGIN for earlier in seen):
                seen.append(index)
    return len(seen)


def found_in_time(detector: Detector, values: Floats) -> bool:
    judged = (detector(values[: STEP_AT + after]) for after in range(20, 0, -1))
    return any(abs(index - STEP_AT) <= MARGIN for found in judged for index in found)

"""From simulated runs to estimates.

An interval joins three errors: of the samples, from bootstrap replicates of their curves; of having made
only so many runs; and of the model.
"""

import math
from statistics import NormalDist

import numpy as np

from longpole._base.errors import InputError
from longpole._base.results import Estimate
from longpole._base.samples import Floats
from longpole._features.forecast.workload import Workload
from longpole._models.intervals import Z, level_margin, wilson

_NORMAL = np.array([NormalDist().inv_cdf((rank + 0.5) / 199) for rank in range(199)])
_RUNS_PER_REPLICATE = 0.05
_DEFAULT_STEPS = 50_000_000
_DEFAULT_RUNS = (40, 2000)
_INSTANT = 1e-12


def default_runs(workload: Workload) -> int:
    return int(np.clip(_DEFAULT_STEPS // max(workload.outline.steps, 1), *_DEFAULT_RUNS))


def simulate(
    workload: Workload, curves: Floats, setting: bytes, seed: int, runs: int, waiting: bool = False
) -> Floats:
    """Variants by runs: the running times, or with ``waiting`` the shares that loops wait for data."""
    times = workload.script.run(np.ascontiguousarray(curves), setting, seed, runs, waiting)
    if np.isnan(times).any():
        raise InputError("with that many ranks, the trace's ranks would wait for each other in a cycle.")
    return np.maximum(times, _INSTANT).reshape(len(curves), runs)


def waiting_share(
    workload: Workload, curves: Floats, setting: bytes, seed: int, runs: int, error: float
) -> Estimate:
    """The median. Its interval spans the replicates, and storage that is off by the ``error``."""
    variants = np.concatenate([curves, np.multiply.outer(np.exp([-Z * error, Z * error]), curves[0])])
    shares = simulate(workload, variants, setting, seed, math.ceil(runs * _RUNS_PER_REPLICATE), waiting=True)
    medians = np.median(shares, axis=1).round(6)
    return Estimate(float(medians[0]), float(medians.min()), float(medians.max()))


class SimulatedRuns:
    """The replicates repeat the first few runs with the same random numbers, so only their curves differ."""

    def __init__(
        self, workload: Workload, curves: Floats, setting: bytes, seed: int, runs: int, model_error: float
    ) -> None:
        self.model_error = model_error
        (self.times,) = simulate(workload, curves[:1], setting, seed, runs)
        few = math.ceil(runs * _RUNS_PER_REPLICATE)
        self.replicates = np.vstack([self.times[:few], simulate(workload, curves[1:], setting, seed, few)])
        # A real run differs from the simulated ones by the errors of both the model and the samples.
        error = math.hypot(model_error, _robust_sd(np.log(np.median(self.replicates, axis=1))))
        self.blurred = np.sort(np.multiply.outer(self.times, np.exp(error * _NORMAL)), axis=None)

    def quantile(self, level: float) -> Estimate:
        margin = level_margin(level, len(self.times))
        lower, value, upper = np.quantile(
            self.blurred, np.clip([level - margin, level, level + margin], 0, 1)
        )
        below, above = self._log_errors(level)
        return Estimate(
            float(value),
            float(value / math.exp(math.hypot(below, math.log(value / lower)))) if level > margin else None,
            float(value * math.exp(math.hypot(above, math.log(upper / value))))
            if level + margin < 1
            else None,
        )

    def _log_errors(self, level: float) -> tuple[float, float]:
        """The samples' and the model's error, downward and upward, in logarithms."""
        logs = np.log(np.quantile(self.replicates, level, axis=1))
        below, above = logs[0] - logs.min(), logs.max() - logs[0]
        return math.hypot(below, Z * self.model_error), math.hypot(above, Z * self.model_error)

    def chance_above(self, limit: float) -> Estimate:
        chance = float(np.mean(self.blurred > limit))
        below, above = self._log_errors(1 - chance)
        lower, upper = (float(np.mean(self.blurred > limit * math.exp(shift))) for shift in (below, -above))
        return Estimate(chance, wilson(lower, len(self.times), -Z), wilson(upper, len(self.times), Z))

    def longer_than(self, other: "SimulatedRuns") -> Estimate:
        """The difference of the medians."""
        value = float(np.median(self.times) - np.median(other.times))
        gaps = np.median(self.replicates, axis=1) - np.median(other.replicates, axis=1)
        noise = Z * math.sqrt(math.pi / 2 / len(self.times)) * _robust_sd(self.times - other.times)
        below, above = (math.hypot(side, noise) for side in (gaps[0] - gaps.min(), gaps.max() - gaps[0]))
        return Estimate(max(value, 0), max(value - below, 0), max(value + above, 0))


def _robust_sd(values: Floats) -> float:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return float(upper - lower) / (2 * NormalDist().inv_cdf(0.75))

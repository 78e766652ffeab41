"""Distributions with known answers, built from SciPy's so that they owe nothing to the code under test."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal, stats

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Spliced:
    """A normal(1, 0.1) head cut at the pivot, and a tail that starts there."""

    pivot: float
    share: float
    tail: Any

    def isf(self, s: Any) -> Any:
        head = stats.norm(1, 0.1)
        in_head = head.ppf(np.minimum((1 - s) / (1 - self.share), 1) * head.cdf(self.pivot))
        in_tail = self.tail.isf(np.minimum(s / self.share, 1) * self.tail.sf(self.pivot))
        return np.where(s < self.share, in_tail, in_head)


SPLICES = {
    "Pareto 2.5": Spliced(1.2, 0.146, stats.pareto(2.5, scale=1.2)),
    "Pareto 1.5": Spliced(1.25, 0.05, stats.pareto(1.5, scale=1.25)),
    "Pareto 4.8": Spliced(1.15, 0.25, stats.pareto(4.8, scale=1.15)),
    "exponential": Spliced(1.2, 0.146, stats.expon(1.2, 0.5)),
    "log-normal": Spliced(1.2, 0.146, stats.lognorm(0.8, scale=1.2)),
}

# One request in 300, 100 or 30 takes about a hundred times as long.
STALLS = [Spliced(1.5, share, stats.lognorm(0.2, scale=100)) for share in (0.003, 0.01, 0.03)]

SINGLES = {
    "gev": stats.genextreme(-0.2, 11, 0.2),
    "gumbel": stats.gumbel_r(11, 0.2),
    "powerlaw": stats.pareto(2.0),
    "lognormal": stats.lognorm(0.6),
    "gamma": stats.gamma(3.0),
    "weibull": stats.weibull_min(1.5),
    "exponential": stats.expon(),
    "normal": stats.norm(10, 1),
    "cauchy": stats.cauchy(10, 1),
    "uniform": stats.uniform(1, 1),
}


def draw(truth: Any, n: int, seed: int, correlation: float = 0.0) -> Floats:
    """``n`` values, whose normal scores are an AR(1) series."""
    noise = np.random.default_rng(seed).standard_normal(n + 100)
    scores = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)[100:]
    return np.asarray(truth.isf(stats.norm.sf(scores)))


def slowest(truth: Any, requests: int, p: float) -> float:
    return float(truth.isf(-np.expm1(np.log(p) / requests)))

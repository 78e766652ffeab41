"""Where the storage saturates, and what a wait is made of."""

from dataclasses import dataclass

import numpy as np

from longpole._base.results import Result
from longpole._base.units import SECONDS_PER
from longpole._models.predictor import Question
from longpole._models.storage.model import StorageModel

# So many lone requests show how slow one in a thousand is.
_MANY = 5000


@dataclass(frozen=True)
class Saturation(Result):
    whose: str
    """``client``, ``shared``, or ``unknown`` if no host was measured both alone and beside others."""
    concurrency: float
    """From so many requests at once, more only queue. For a client's limit, on each host."""
    requests_per_second: float | None
    """The most that was measured. None if the samples' unit is no time."""
    bytes_per_second: float | None


@dataclass(frozen=True)
class Shares(Result):
    """Of the median wait. The rest is one request's own time."""

    queueing: float
    stragglers: float


@dataclass(frozen=True)
class Tail(Result):
    """Of requests that meet no queue."""

    median: float
    one_in: int
    times_the_median: float
    may_be_rate_limit: bool
    """Whether the usual request is quicker than the storage can keep up, so that the slow ones pay for it."""


def saturations(model: StorageModel, size: int | None) -> tuple[Saturation, ...]:
    """The limits that the samples reached."""
    found = {}
    if model.limits.client:
        found["client"] = model.one_host[-1].throughput
    if model.is_saturated and (model.limits.shared or model.limits.target):
        found["shared" if model.knows_whose_limit else "unknown"] = max(
            one.throughput for one in model.levels[-2:]
        )

    def saturation(whose: str, throughput: float) -> Saturation:
        rate = throughput / SECONDS_PER[model.unit] if model.unit in SECONDS_PER else None
        return Saturation(
            whose, max(throughput * model.mean_alone, 1), rate, rate * size if rate and size else None
        )

    return tuple(saturation(*limit) for limit in found.items())


def shares(model: StorageModel, requests: int, hosts: int) -> Shares | None:
    """None from one level, which cannot show a queue."""
    if len(model.levels) == 1:
        return None
    setup = model.setup(hosts)
    (whole,) = model.quantiles(Question(requests, probabilities=(0.5,)), setup, intervals=False)
    wait = max(whole.value, 1e-300)
    even = min(model.without_stragglers(requests, setup), wait)
    return Shares(max(even - model.mean_alone, 0) / wait, 1 - even / wait)


def tail(model: StorageModel) -> Tail:
    alone = model.crowding.alone
    one_in = 1000 if len(alone) >= _MANY else 100 if len(alone) >= _MANY / 25 else 10
    median, slow = np.quantile(alone, [0.5, 1 - 1 / one_in]).tolist()
    return Tail(median, one_in, slow / median if median else 1.0, model.limits_rate)

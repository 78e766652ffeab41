"""A model of each stored probe, fitted once and then remembered."""

from dataclasses import dataclass

import numpy as np

from longpole._base.errors import LongpoleError
from longpole._base.results import Estimate
from longpole._base.runs import Run
from longpole._base.samples import Floats
from longpole._features.fit.phrases import model_name
from longpole._features.fit.run import GroupFit, fit
from longpole._features.predict.run import predict
from longpole._features.runs.run import Runs
from longpole._models.groups import describe
from longpole._models.intervals import Z
from longpole._store import Store

SLOWEST_OF = 512
REPLICATES = 39
"""The fewest that give a 95% interval, because someone is waiting for the page."""


@dataclass(frozen=True)
class TailModel:
    """Of one kind of request in one run. Times are in seconds."""

    kind: str
    n: int
    median: Estimate
    p99: Estimate
    slowest: Estimate
    """The median of the slowest of ``SLOWEST_OF``."""
    shape: Estimate | None
    name: str
    ks: float
    times: Floats
    shares: Floats
    """Of the requests that took at least each of ``times``."""


def models_of(store: Store, run: Run) -> list[TailModel]:
    def compute() -> list[TailModel]:
        groups = fit(Runs((run,), (), store), model=("gev", "splice"), replicates=0).groups
        return [_model(group) for group in groups if group.best]

    try:
        return store.cached(f"tail models {run.id}", "1", compute)
    except LongpoleError:  # it has no samples, or too few
        return []


def _model(group: GroupFit) -> TailModel:
    values, gev = group.data.values, group.models.get("gev")
    ranks = np.unique(np.geomspace(1, group.n, 60).astype(int))
    reach = Z * gev.se["shape"] * group.summary.correlation_time**0.5 if gev and gev.se else None
    shape = gev.params["shape"] if gev else 0.0
    return TailModel(
        kind=describe(group.key),
        n=group.n,
        median=group.summary.quantiles["0.5"],
        p99=group.summary.quantiles["0.99"],
        slowest=predict(values, SLOWEST_OF, unit="s", replicates=REPLICATES).quantiles["0.5"],
        shape=Estimate(shape, shape - reach, shape + reach) if reach else None,
        name=model_name(group.model),
        ks=group.model.ks,
        times=np.sort(values)[-ranks],
        shares=ranks / group.n,
    )

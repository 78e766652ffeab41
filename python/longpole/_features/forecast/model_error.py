"""How far a forecast may be off, by what the job's time goes to.

The errors are standard deviations, as shares of that time. The suites `everyday` and `forecast` measure them.
"""

import math

import numpy as np

from longpole._features.forecast.curves import Source
from longpole._features.forecast.estimates import simulate
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Workload

ERRORS = {"computation": 0.07, "large": 0.025, "cached": 0.16, "small": 0.2}
"""Large transfers reach the storage. Small ones count with metadata, since latency decides their time."""

_LEAST = 0.025
_LARGE = 32 << 10
# A short computation is less certain, since starts of processes and waits for a core weigh more in it.
_LEAST_SECONDS, _MOST_FOR_COMPUTATION = 0.04, 0.5
_STRETCH = 1.1


def model_error(workload: Workload, storage: Storage, setting: bytes) -> float:
    seconds, shares = _shares(workload, storage, setting)
    computation = max(1 - sum(shares.values()), 0)
    of_computation = np.clip(
        _LEAST_SECONDS / seconds,
        ERRORS["computation"] * computation,
        _MOST_FOR_COMPUTATION * computation,
    )
    return max(math.hypot(of_computation, *(ERRORS[part] * shares[part] for part in shares)), _LEAST)


def balance_error(storage: Storage) -> float:
    """Of the storage's time over the computation's, which decides how long a loop waits for its workers."""
    worst = max((ERRORS[_part(storage, source)] for source in storage.weights), default=0)
    return math.hypot(worst, ERRORS["computation"])


def _shares(workload: Workload, storage: Storage, setting: bytes) -> tuple[float, dict[str, float]]:
    """The running time, and for each part how much of a small change in its time reaches that."""
    parts = [_part(storage, source) for source in storage.weights]
    found = list(dict.fromkeys(parts))
    factors = np.array([[_STRETCH if part == one else 1 for part in parts] for one in (None, *found)])
    curves = storage.curves(tail=False)[0] * factors[..., None]
    plain, *stretched = simulate(workload, curves, setting, 0, 1)[:, 0].tolist()
    shares = (max(math.log(seconds / plain, _STRETCH), 0) for seconds in stretched)
    return plain, dict(zip(found, shares, strict=True))


def _part(storage: Storage, source: Source) -> str:
    matches = [match for match in storage.matches if match and match.source is source]
    if not source.kind.transfers or all(match.demand.size < _LARGE for match in matches):
        return "small"
    is_plain = all(match.client["role"] in ("passes", "flushes") for match in matches)
    return "large" if is_plain and source.resource != "memory" else "cached"

"""How far a forecast may be off, by what the job's time goes to.

The errors are standard deviations, as shares of that time. The suites `everyday` and `forecast` measure them.
"""

import math

import numpy as np

from longpole._features.forecast.curves import Source
from longpole._features.forecast.estimates import simulate
from longpole._features.forecast.storage import Storage
from longpole._features.forecast.workload import Workload

ERRORS = {"computation": 0.04, "direct": 0.025, "cached": 0.1, "metadata": 0.1}

_LEAST = 0.025
_STRETCH = 1.1


def model_error(workload: Workload, storage: Storage, setting: bytes) -> float:
    parts = (share * ERRORS[part] for part, share in shares(workload, storage, setting).items())
    return max(math.hypot(*parts), _LEAST)


def balance_error(storage: Storage) -> float:
    """Of the storage's time over the computation's, which decides how long a loop waits for its workers."""
    worst = max((ERRORS[_part(storage, source)] for source in storage.weights), default=0)
    return math.hypot(worst, ERRORS["computation"])


def shares(workload: Workload, storage: Storage, setting: bytes) -> dict[str, float]:
    """A part's share is how much longer the job runs if that part takes a little longer."""
    parts = [_part(storage, source) for source in storage.weights]
    found = list(dict.fromkeys(parts))
    factors = np.array([[_STRETCH if part == one else 1 for part in parts] for one in (None, *found)])
    plain, *stretched = simulate(workload, storage.curves(tail=False)[0] * factors[..., None], setting, 0, 1)
    own = {
        part: max(math.log(time[0] / plain[0], _STRETCH), 0)
        for part, time in zip(found, stretched, strict=True)
    }
    return {"computation": max(1 - sum(own.values()), 0), **own}


def _part(storage: Storage, source: Source) -> str:
    if not source.kind.transfers:
        return "metadata"
    roles = {match.client["role"] for match in storage.matches if match and match.source is source}
    return "direct" if roles <= {"passes", "flushes"} and source.resource != "memory" else "cached"

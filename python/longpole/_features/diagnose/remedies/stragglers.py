"""A few requests take many times as long as their like: the storage's tail."""

import numpy as np

from longpole._base.units import format_value
from longpole._features.diagnose.calls import Calls, medians
from longpole._features.diagnose.peers import families, like_requests
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced, traced
from longpole._inputs.darshan.counters import DATA, Counters

_SLOWER = 5
_FEWEST = 20
_ADVICE = (
    "The cause is in the storage. Measure its tail with longpole check DIR, and show that to the "
    "administrators. Meanwhile, let the ranks wait for each other less often."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows, kinds = like_requests(calls, _FEWEST, families(calls.paths))
    seconds = calls.seconds[rows]
    usual, cap = (medians(kinds, seconds, level)[kinds] for level in (0.5, 0.9))
    is_late = (seconds > _SLOWER * usual) & (seconds > cap)
    if not is_late.any():
        return None
    rows = rows[is_late]
    message = f"{traced('request', calls, rows)}, each over {_SLOWER} times as long as is usual for its kind."
    return Rewrite(calls.changed(rows, seconds=cap[is_late]), rows, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    """A log has only each record's slowest request."""
    count, seconds = np.maximum(log.requests, 2), log.seconds[DATA]
    usual = (seconds - log.longest) / (count - 1)
    is_like = (log.longest_bytes <= 2 * log.bytes / count) & (log.requests > _FEWEST)
    late = np.where(is_like & (log.longest > _SLOWER * usual), log.longest - usual, 0)
    if not late.any():
        return None
    # In a shared record it held up one rank, while a share of the record's time is taken from all.
    weights = np.where(log.rank < 0, log.seconds.sum(axis=0) / np.maximum(log.slowest_seconds, 1e-9), 1)
    records = np.flatnonzero(late.any(axis=0))
    worst = np.unravel_index(late.argmax(), late.shape)
    return Reduction(
        reduced(log, DATA, records, np.maximum(seconds - late * weights, 0)[:, records]),
        f"One request took {format_value(log.longest[worst], 's')}, where the others on its file took "
        f"{format_value(usual[worst], 's')}.",
        _ADVICE,
    )


REMEDY = Remedy("stragglers", rewrite, reduce, changes_requests=False, uses_prices=False)

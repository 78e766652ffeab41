"""Writing the same bytes again: write only the last version."""

import numpy as np

from longpole._features.diagnose.calls import Calls, Op
from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._features.diagnose.repeats import logged_repeats, repeats
from longpole._inputs.darshan.counters import WRITE, Counters

_ADVICE = "Update them in memory, and write them once. In HDF5, enlarge the chunk cache and flush less often."


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows = repeats(calls, Op.WRITE)
    if len(rows) < FEWEST:
        return None
    message = f"{traced('write', calls, rows)}, for bytes that their task overwrote before any sync or close."
    return Rewrite(calls.without(rows), rows, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records, times = logged_repeats(log, WRITE)
    if not len(records):
        return None
    message = f"{logged('write', log, WRITE, records)}, and wrote each byte {np.median(times):,.1f} times."
    return Reduction(reduced(log, WRITE, records, log.seconds[WRITE, records] / times), message, _ADVICE)


REMEDY = Remedy("repeated_writes", rewrite, reduce, uses_prices=False)

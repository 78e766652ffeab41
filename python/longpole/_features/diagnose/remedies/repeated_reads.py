"""Reading the same bytes again: keep them."""

import numpy as np

from longpole._base.units import format_size
from longpole._features.diagnose.calls import Calls, Op
from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._features.diagnose.repeats import logged_repeats, repeats
from longpole._inputs.darshan.counters import READ, Counters

_ADVICE = "Read them once and keep them in memory, or copy the files to the node's own disk first."


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows = repeats(calls, Op.READ)
    if len(rows) < FEWEST:
        return None
    reads = calls.rows_of(calls.files_of(rows))
    distinct = format_size(calls.bytes[reads].sum(dtype=float) - calls.bytes[rows].sum(dtype=float))
    message = f"{traced('read', calls, rows)}, for parts of {distinct} that their tasks had read before."
    return Rewrite(calls.without(rows), rows, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records, times = logged_repeats(log, READ)
    if not len(records):
        return None
    message = f"{logged('read', log, READ, records)}, and fetched each byte {np.median(times):,.1f} times."
    return Reduction(reduced(log, READ, records, log.seconds[READ, records] / times), message, _ADVICE)


REMEDY = Remedy("repeated_reads", rewrite, reduce, uses_prices=False)

"""Small requests all over a file: sort them, or keep its blocks in memory."""

from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.merging import FEWEST, by_blocks, logged_by_blocks
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, traced
from longpole._inputs.darshan.counters import DATA, Counters

_ADVICE = (
    "Sort the requests by offset and join neighbours, or move blocks of 1 MiB and keep them in memory. "
    "To shuffle samples, shuffle the blocks and then the samples within a few of them."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    after, rows = by_blocks(calls, prices, strided=False)
    if len(rows) < FEWEST:
        return None
    return Rewrite(after, rows, f"{traced('request', calls, rows)}, in no order.", _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    # In random order, only every second request goes backward.
    seconds, records = logged_by_blocks(log, 2 * (log.requests - log.sequential), prices)
    if not len(records):
        return None
    message = f"{logged('request', log, DATA, records)}, and many went backward in their file."
    return Reduction(seconds, message, _ADVICE)


REMEDY = Remedy("random_requests", rewrite, reduce)

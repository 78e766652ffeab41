"""Small writes that follow on from each other: buffer them."""

from longpole._features.diagnose.calls import Calls, Op
from longpole._features.diagnose.merging import FEWEST, consecutive, fewer_requests, merged
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._inputs.formats.darshan_counters import WRITE, Counters

_ADVICE = (
    "Collect them in a buffer of 1 MiB, and do not flush it after each record: setvbuf(file, buffer, _IOFBF, "
    "1 << 20) in C, or open(path, 'wb', buffering=1 << 20) in Python."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows, groups = consecutive(calls, Op.WRITE)
    if len(rows) < FEWEST:
        return None
    message = f"{traced('write', calls, rows)}, and each followed on from the last."
    return Rewrite(merged(calls, rows, groups, prices), rows, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records, seconds = fewer_requests(log, WRITE, log.consecutive[WRITE], prices)
    if not len(records):
        return None
    message = f"{logged('write', log, WRITE, records)}, and many followed on from the last."
    return Reduction(reduced(log, WRITE, records, seconds), message, _ADVICE)


REMEDY = Remedy("small_writes", rewrite, reduce)

"""Small reads that follow on from each other: buffer them."""

from longpole._features.diagnose.calls import Calls, Op
from longpole._features.diagnose.merging import FEWEST, consecutive, fewer_requests, merged
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._inputs.formats.darshan_counters import READ, Counters

_ADVICE = (
    "Read through a buffer of 1 MiB: setvbuf(file, buffer, _IOFBF, 1 << 20) in C, or "
    "open(path, 'rb', buffering=1 << 20) in Python."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows, groups = consecutive(calls, Op.READ)
    if len(rows) < FEWEST:
        return None
    message = f"{traced('read', calls, rows)}, and each followed on from the last."
    return Rewrite(merged(calls, rows, groups, prices), rows, message, _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records, seconds = fewer_requests(log, READ, log.consecutive[READ], prices)
    if not len(records):
        return None
    message = f"{logged('read', log, READ, records)}, and many followed on from the last."
    return Reduction(reduced(log, READ, records, seconds), message, _ADVICE)


REMEDY = Remedy("small_reads", rewrite, reduce)

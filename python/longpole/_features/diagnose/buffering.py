"""The remedy for small requests that follow on from each other, which is the same for reads and writes."""

from longpole._features.diagnose.calls import Calls, Op
from longpole._features.diagnose.merging import FEWEST, consecutive, fewer_requests, merged
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._inputs.darshan.counters import READ, WRITE, Counters


def buffering(code: str, op: Op, advice: str) -> Remedy:
    side, noun = READ if op == Op.READ else WRITE, op.name.lower()

    def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
        rows, groups = consecutive(calls, op)
        if len(rows) < FEWEST:
            return None
        message = f"{traced(noun, calls, rows)}, and each followed on from the last."
        return Rewrite(merged(calls, rows, groups, prices), rows, message, advice)

    def reduce(log: Counters, prices: Prices) -> Reduction | None:
        records, seconds = fewer_requests(log, side, log.consecutive[side], prices)
        if not len(records):
            return None
        message = f"{logged(noun, log, side, records)}, and many followed on from the last."
        return Reduction(reduced(log, side, records, seconds), message, advice)

    return Remedy(code, rewrite, reduce)

"""Small requests at a fixed distance from each other: move whole blocks."""

from longpole._features.diagnose.calls import Calls
from longpole._features.diagnose.merging import FEWEST, by_blocks, logged_by_blocks
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, traced
from longpole._inputs.darshan.counters import DATA, Counters

_ADVICE = (
    "Move whole blocks of 1 MiB and pick out the pieces in memory, or store the array in the order in which "
    "it is used. In HDF5, choose chunks of the shape that is read. In MPI-IO, set romio_ds_read=enable."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    after, rows = by_blocks(calls, prices, strided=True)
    if len(rows) < FEWEST:
        return None
    return Rewrite(after, rows, f"{traced('request', calls, rows)}, at a fixed stride.", _ADVICE)


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    seconds, records = logged_by_blocks(log, log.sequential - log.consecutive, prices)
    if not len(records):
        return None
    message = f"{logged('request', log, DATA, records)}, and most skipped forward in their file."
    return Reduction(seconds, message, _ADVICE)


REMEDY = Remedy("strided_requests", rewrite, reduce)

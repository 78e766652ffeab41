"""Every rank opens and reads the same small file: let one, and broadcast it."""

import numpy as np

from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, reduced
from longpole._inputs.darshan.counters import READ, WRITE, Counters

_FEWEST = 16


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    is_input = (log.bytes[WRITE] == 0) & (log.extent[READ] <= BUFFER) & (log.opens > 0)
    records = np.flatnonzero(is_input & (log.sharers >= _FEWEST))
    if not len(records):
        return None
    # One rank alone takes about as long as the quickest did.
    seconds = log.seconds[:, records]
    left = log.fastest_seconds[records] / np.maximum(log.slowest_seconds[records], 1e-9)
    return Reduction(
        reduced(log, slice(None), records, seconds * left),
        f"All {log.ranks:,} ranks opened the same {counted(len(records), 'small file')}, which took the "
        f"slowest {format_value(log.slowest_seconds[records].sum(), 's')}.",
        "Read them on one rank and send them with MPI_Bcast, or copy them to the nodes with sbcast.",
    )


REMEDY = Remedy("shared_opens", None, reduce)

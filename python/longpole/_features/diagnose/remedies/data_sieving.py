"""MPI-IO reads a block before each write, to fill its holes: stop it."""

import numpy as np

from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, logged, reduced
from longpole._inputs.darshan.counters import READ, Counters


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records = np.flatnonzero(log.is_only_written & (log.requests[READ] >= FEWEST))
    if not len(records):
        return None
    # Without it the writes may fall into more pieces, which the log cannot show.
    seconds = log.seconds[READ, records] * prices.is_cautious
    return Reduction(
        reduced(log, READ, records, seconds),
        f"{logged('read', log, READ, records)}, though the program only wrote: MPI-IO read first.",
        "Write whole ranges with no holes in each collective call, or set the hint romio_ds_write=disable.",
    )


REMEDY = Remedy("data_sieving", None, reduce)

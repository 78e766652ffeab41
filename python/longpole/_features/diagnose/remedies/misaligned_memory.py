"""Buffers that begin at an odd address: align them. Only a Darshan log has the addresses."""

import numpy as np

from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import MEMORY_BYTES_PER_SECOND, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, logged, reduced
from longpole._inputs.darshan.counters import DATA, Counters

# The kernel's copy to or from its cache takes 1 to 5% longer. At worst, a client makes a second copy.
_SLOWER_COPY = 0.05


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    records = np.flatnonzero(log.misaligned_memory > 0)
    if log.misaligned_memory.sum() < max(FEWEST, 0.1 * log.requests.sum()):
        return None
    shares = log.misaligned_memory[records] / log.requests[:, records].sum(axis=0).clip(1)
    seconds = log.seconds[DATA, records]
    copying = np.minimum(log.bytes[:, records] / MEMORY_BYTES_PER_SECOND, seconds / 2) * shares.clip(max=1)
    lost = 0 if prices.is_cautious else 1 if prices.is_hopeful else _SLOWER_COPY
    return Reduction(
        reduced(log, DATA, records, seconds - lost * copying),
        f"{logged('request', log, DATA, records)}, and many had a misaligned buffer.",
        "Allocate the buffers with posix_memalign, at a multiple of 4096.",
    )


REMEDY = Remedy("misaligned_memory", None, reduce)

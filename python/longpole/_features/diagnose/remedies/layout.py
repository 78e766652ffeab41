"""A shared file on too few targets: stripe it more widely. Only a Darshan log has the layouts."""

import numpy as np

from longpole._base.units import format_size
from longpole._base.wording import counted
from longpole._features.diagnose.calls import sums
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, reduced
from longpole._inputs.darshan.counters import DATA, Counters

_LEAST_PER_STRIPE = 64 << 20
_MOST_STRIPES = 32


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    sizes = sums(log.file, log.bytes.max(axis=0, initial=0))[log.file]
    wanted = np.minimum(np.minimum(log.users, sizes // _LEAST_PER_STRIPE), _MOST_STRIPES)
    records = np.flatnonzero((log.stripe_count > 0) & (2 * log.stripe_count <= wanted))
    if not len(records):
        return None
    worst, left = records[sizes[records].argmax()], log.stripe_count / np.clip(wanted, 1, prices.streams)
    count = int(wanted[worst])
    return Reduction(
        reduced(log, DATA, records, log.seconds[DATA, records] * left[records]),
        f"{counted(log.users[worst], 'rank')} share a file of {format_size(sizes[worst])} that lies on "
        f"{counted(log.stripe_count[worst], 'OST')}.",
        f"Before the file is made, run lfs setstripe -c {count} -S 4M on its folder, or set the hint "
        f"striping_factor={count}. For a file that exists, use lfs migrate with the same options.",
    )


REMEDY = Remedy("layout", None, reduce)

"""Collective I/O through fewer ranks than the file has stripes: give each stripe an aggregator."""

import numpy as np

from longpole._base.wording import counted
from longpole._features.diagnose.calls import sums
from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, reduced
from longpole._inputs.darshan.counters import DATA, Counters


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    # They are counted as the file's bytes over those of its busiest rank.
    moved, most = log.bytes.sum(axis=0), np.ones(len(log.paths))
    np.maximum.at(most, log.file, np.where(log.rank < 0, log.slowest_bytes, moved))
    now = np.round(sums(log.file, moved, len(most)) / most)[log.file].clip(1)
    wanted = np.minimum(log.stripe_count, log.ranks)
    records = np.flatnonzero(log.is_collective & (2 * now <= wanted) & (log.requests.sum(axis=0) >= FEWEST))
    if not len(records):
        return None
    worst, left = records[moved[records].argmax()], np.maximum(now / wanted.clip(1), 1 / prices.streams)
    return Reduction(
        reduced(log, DATA, records, log.seconds[DATA, records] * left[records]),
        f"{counted(now[worst], 'rank')} moved the data of collective calls, for a file that lies on "
        f"{counted(log.stripe_count[worst], 'OST')}.",
        f"Set the hint cb_nodes={int(wanted[worst])}. If the job has fewer nodes, allow several aggregators "
        "on each, as with cb_config_list=*:4 in ROMIO.",
    )


REMEDY = Remedy("few_aggregators", None, reduce)

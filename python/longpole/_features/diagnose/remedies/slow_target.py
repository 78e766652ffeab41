"""A few files are far slower than their like, as on one slow target: move them."""

import numpy as np

from longpole._base.wording import listing
from longpole._features.diagnose.calls import Calls, medians
from longpole._features.diagnose.peers import families, like_requests
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, reduced, traced
from longpole._inputs.darshan.counters import DATA, Counters

_SLOWER = 2.5
_FEWEST_FILES, _FEWEST_REQUESTS = 3, 8


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    """A trace does not say where a file lies, so it names the files."""
    family = families(calls.paths)
    rows, kinds = like_requests(calls, _FEWEST_FILES * _FEWEST_REQUESTS, family)
    files, places, counts = np.unique(calls.file[rows], return_inverse=True, return_counts=True)
    ratios = medians(places, calls.seconds[rows] / medians(kinds, calls.seconds[rows])[kinds])
    has_peers = np.bincount(family[files])[family[files]] >= _FEWEST_FILES
    is_slow = (ratios > _SLOWER) & (counts >= _FEWEST_REQUESTS) & has_peers
    rows, factors = rows[is_slow[places]], ratios[places[is_slow[places]]]
    if not len(rows):
        return None
    return Rewrite(
        calls.changed(rows, seconds=calls.seconds[rows] / factors),
        rows,
        f"{traced('request', calls, rows)}, {np.median(factors):,.1f} times as long as on the files' peers.",
        "See where they lie with lfs getstripe, and keep off that target or host until it is mended. "
        "To test it: longpole show TRACE --samples times.csv && longpole blame times.csv",
    )


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    moved = log.bytes.sum(axis=0)
    records = np.flatnonzero((log.target >= 0) & (moved >= BUFFER))
    paces = log.seconds[DATA, records].sum(axis=0) / moved[records]
    family = np.unique(families(log.paths)[log.file[records]], return_inverse=True)[1]
    targets, places, counts = np.unique(log.target[records], return_inverse=True, return_counts=True)
    ratios = medians(places, paces / np.maximum(medians(family, paces)[family], 1e-18))
    is_slow = (ratios > _SLOWER) & (counts >= _FEWEST_FILES) & (len(targets) >= _FEWEST_FILES)
    records, factors = records[is_slow[places]], ratios[places[is_slow[places]]]
    if not len(records):
        return None
    return Reduction(
        reduced(log, DATA, records, log.seconds[DATA, records] / factors),
        f"The {len(records):,} files on OST {listing(targets[is_slow].tolist())} took "
        f"{np.median(factors):,.1f} times as long as their peers.",
        "Tell the administrators, and meanwhile name the other OSTs with lfs setstripe -o. "
        "To test it, give this log to longpole blame.",
    )


REMEDY = Remedy("slow_target", rewrite, reduce, changes_requests=False, uses_prices=False)

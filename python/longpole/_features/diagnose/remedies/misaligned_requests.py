"""Requests that begin within a block or a stripe: align them."""

import numpy as np

from longpole._base.units import format_size
from longpole._features.diagnose.calls import Calls, medians, sums
from longpole._features.diagnose.peers import families, like_requests
from longpole._features.diagnose.prices import BUFFER, Prices
from longpole._features.diagnose.remedy import Reduction, Remedy, Rewrite, logged, reduced, traced
from longpole._inputs.darshan.counters import DATA, Counters

_BLOCK = 4096
_FEWEST = 20
_SLOWER = 1.25
_ADVICE = (
    "Begin each request at a multiple of {0}: pad headers and records, call H5Pset_alignment(list, 1, {1}) "
    "in HDF5, or set the hint striping_unit={1}."
)


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    """Only the job's own aligned requests can show what that would save."""
    rows, kinds = like_requests(calls, _FEWEST, families(calls.paths))
    is_off = (calls.offset[rows] % _BLOCK != 0) & (calls.bytes[rows] >= _BLOCK)
    off, aligned = sums(kinds, is_off), sums(kinds, ~is_off)
    kept = (np.minimum(off, aligned) >= _FEWEST)[kinds]
    rows, is_off, kinds = rows[kept], is_off[kept], np.unique(kinds[kept], return_inverse=True)[1]
    times = medians(2 * kinds + is_off, calls.seconds[rows])
    ratios = (times[1::2] / np.maximum(times[::2], 1e-9))[kinds]
    kept = is_off & (ratios > _SLOWER)
    rows, ratios = rows[kept], ratios[kept]
    if not len(rows):
        return None
    message = (
        f"{traced('misaligned request', calls, rows)}, {ratios.mean():.2g} times as long as aligned ones."
    )
    after = calls.changed(rows, seconds=calls.seconds[rows] / ratios)
    return Rewrite(after, rows, message, _ADVICE.format(format_size(_BLOCK), _BLOCK))


def reduce(log: Counters, prices: Prices) -> Reduction | None:
    """A large request that begins within a stripe is one request more for the servers."""
    count, moved = log.requests.sum(axis=0), log.bytes.sum(axis=0)
    records = np.flatnonzero(
        (log.stripe_size > 0) & (2 * log.misaligned > count) & (moved > count * BUFFER / 2)
    )
    if not len(records):
        return None
    stripe, moved = log.stripe_size[records], moved[records]
    pieces = np.maximum(moved / stripe, count[records])
    extra = log.misaligned[records] * (not prices.is_cautious)
    seconds = prices.scaled(log.seconds[DATA, records], (pieces + extra, pieces), (moved, moved))
    message = f"{logged('request', log, DATA, records)}, and most began within a block."
    advice = _ADVICE.format(format_size(stripe.max()), int(stripe.max()))
    return Reduction(reduced(log, DATA, records, seconds), message, advice)


REMEDY = Remedy("misaligned_requests", rewrite, reduce, changes_requests=False, uses_prices=False)

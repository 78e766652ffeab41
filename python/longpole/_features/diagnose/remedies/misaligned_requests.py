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
_LEAST_SHARE = 0.1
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
    """Such a request touches one block or stripe more. That costs a request, or the block's bytes if less."""
    count, moved = log.requests.sum(axis=0), log.bytes.sum(axis=0)
    blocks = np.where(log.stripe_size > 0, log.stripe_size, log.block_size)
    is_large = (blocks > 0) & (moved > count * np.minimum(blocks, BUFFER / 2))
    records = np.flatnonzero(is_large & (log.misaligned > _LEAST_SHARE * count))
    if not len(records):
        return None
    block, moved = blocks[records], moved[records]
    pieces = np.maximum(moved / block * (log.stripe_size[records] > 0), count[records])
    extra = log.misaligned[records] * np.minimum(block / prices.half_size, 1) * (not prices.is_cautious)
    seconds = prices.scaled(log.seconds[DATA, records], (pieces + extra, pieces), (moved, moved))
    message = f"{logged('request', log, DATA, records)}, and many began within a block."
    advice = _ADVICE.format(format_size(block.max()), int(block.max()))
    return Reduction(reduced(log, DATA, records, seconds), message, advice)


REMEDY = Remedy("misaligned_requests", rewrite, reduce, changes_requests=False, uses_prices=False)

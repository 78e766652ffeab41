"""The wait for N requests that start together, in the model alone."""

from collections.abc import Sequence

import msgspec
import numpy as np

from longpole import _native
from longpole._base.samples import Floats
from longpole._models.storage.contention import Setup

_ROUNDS = 400
# A replicate differs only in its curves, so a few rounds with the same random numbers show by how much.
_REPLICATE_ROUNDS = 24


def burst_quantiles(
    curves: Floats,
    setup: Setup,
    requests: int,
    levels: Sequence[float],
    stragglers: int = 0,
    rounds: int = _ROUNDS,
) -> Floats:
    """Variants by ``levels``. ``curves`` is variants by curves by chances, with the samples' own first."""
    burst = msgspec.json.encode({"setup": setup, "requests": requests, "stragglers": stragglers})
    values = _quantiles(curves[:1], burst, levels, rounds)
    if len(curves) == 1:
        return values
    rough = _quantiles(curves, burst, levels, _REPLICATE_ROUNDS)
    return np.asarray(values * rough / rough[0])


def _quantiles(curves: Floats, burst: bytes, levels: Sequence[float], rounds: int) -> Floats:
    # Rounds lie densely where their slowest request is rare, and each stands for its share of all rounds.
    edges = 1 - np.linspace(1, 0, rounds + 1) ** 2
    shares, middles = np.diff(edges), (edges[:-1] + edges[1:]) / 2
    waits = _native.burst_waits(np.ascontiguousarray(curves), burst, middles.tolist()).reshape(-1, rounds)

    def of(variant: Floats) -> Floats:
        order = np.argsort(variant)
        return np.asarray(np.interp(levels, np.cumsum(shares[order]) - shares[order] / 2, variant[order]))

    return np.maximum([of(variant) for variant in waits], 1e-300)

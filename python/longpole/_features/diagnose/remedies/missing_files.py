"""Searches for files that are not there: shorten the search path."""

import numpy as np

from longpole._features.diagnose.calls import Calls, Op
from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Remedy, Rewrite, traced


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows = np.flatnonzero(calls.op == Op.MISSING)
    if len(rows) < FEWEST:
        return None
    return Rewrite(
        calls.without(rows),
        rows,
        f"{traced('call', calls, rows)} to find that a file does not exist.",
        "Take those folders off the search path (PYTHONPATH, PATH, LD_LIBRARY_PATH or -I), or put them last. "
        "Pack a Python environment into a container or SquashFS image, or copy it to the node's own disk.",
    )


REMEDY = Remedy("missing_files", rewrite, uses_prices=False)

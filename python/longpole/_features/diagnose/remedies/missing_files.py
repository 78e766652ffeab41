"""Searches for files that are not there: shorten the search path."""

import numpy as np

from longpole._features.diagnose.calls import Calls, Mask, Op
from longpole._features.diagnose.merging import FEWEST
from longpole._features.diagnose.prices import Prices
from longpole._features.diagnose.remedy import Remedy, Rewrite, traced


def rewrite(calls: Calls, prices: Prices) -> Rewrite | None:
    rows = np.flatnonzero(calls.op == Op.MISSING)
    if len(rows) >= FEWEST:  # Most jobs are spared the look at every path.
        rows = rows[~_is_output(calls)[calls.file[rows]]]
    if len(rows) < FEWEST:
        return None
    return Rewrite(
        calls.without(rows),
        rows,
        f"{traced('call', calls, rows)} to find that a file does not exist.",
        "Take those folders off the search path (PYTHONPATH, PATH, LD_LIBRARY_PATH or -I), or put them last. "
        "Pack a Python environment into a container or SquashFS image, or copy it to the node's own disk.",
    )


def _is_output(calls: Calls) -> Mask:
    """By file. A job asks whether an output exists before it makes it, perhaps under another name."""
    folders = [path.rpartition("/")[0] for path in calls.paths]
    written = {folders[file] for file in np.flatnonzero(calls.is_written)}
    is_output = calls.files_of(calls.is_io & (calls.op != Op.MISSING))
    is_output |= np.array([folder in written for folder in folders], bool)
    return is_output


REMEDY = Remedy("missing_files", rewrite, uses_prices=False)

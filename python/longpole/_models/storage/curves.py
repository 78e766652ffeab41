"""A request's time alone, as the simulation draws it."""

from collections.abc import Sequence

import numpy as np

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.samples import Floats
from longpole._models.groups import Group
from longpole._models.method import Method
from longpole._models.summary import Prepared, prepare

CHANCES = _native.curve_chances()
"""Of being exceeded, rising to 1."""

REPLICATES = 39
"""The lowest and the highest of so many bound a 95% interval."""

_LONGEST = 1e18
_RAREST = 1e-4


def curves_of(sample: Prepared | Group, method: Method, family: str | None = None) -> Floats:
    """The time at each of ``CHANCES``: from the samples, and then from each bootstrap replicate."""
    values = sample.values if isinstance(sample, Group) else sample.group.values
    try:
        prepared = prepare([sample], None)[0][0] if isinstance(sample, Group) else sample
        table = prepared.predictor(family, method).table(CHANCES)
    except InputError:  # too few distinct values for a tail
        if family:
            raise
        table = np.quantile(values, 1 - CHANCES)
    # A replicate that had no fit is made up for by repeating another.
    table = np.resize(table, (1 + method.replicates, len(CHANCES)))
    return np.clip(np.nan_to_num(table, nan=_LONGEST), 0, _LONGEST)


def mean_of(curves: Floats) -> Floats:
    """Along the last axis. The mean of a whole heavy tail may be infinite, so the rarest are left out."""
    return np.asarray(np.average(curves, axis=-1, weights=np.gradient(CHANCES) * (CHANCES >= _RAREST)))


def stacked(curves: Sequence[Floats]) -> Floats:
    """Variants by curves by chances."""
    return np.stack(curves, axis=1)

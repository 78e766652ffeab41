"""The samples as blame needs them: with their failures, in time order, and with larger meaning slower."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import InputError
from longpole._base.samples import Attempts, Samples
from longpole._inputs.runs.measures import better_of, split_unit


def holds_rates(samples: Samples) -> bool:
    name, unit = split_unit(samples.column)
    return better_of(name, samples.unit or unit) == "larger"


def with_attempts(samples: Samples) -> Samples:
    """A rate becomes the time for one unit of work, and a rate of zero a failure."""
    none = np.zeros(len(samples.values), bool)
    attempts = samples.attempts or Attempts(
        none if samples.timed_out is None else samples.timed_out, none, none * np.nan
    )
    values = samples.values
    if holds_rates(samples):
        attempts = replace(attempts, failed=attempts.failed | (values <= 0) & ~attempts.blank)
        values = 1 / np.where(values > 0, values, np.inf)
    starts = attempts.clock if np.isfinite(attempts.clock).all() else samples.starts
    return replace(samples, values=values, attempts=attempts, starts=starts)


def answered_only(samples: Samples) -> Samples:
    """A time-out stays, as a lower bound."""
    assert samples.attempts
    keep = ~(samples.attempts.failed | samples.attempts.blank)
    keep = keep if samples.timed_out is None else keep | samples.timed_out
    if not keep.any():
        raise InputError("every request failed, so there is nothing to compare.")
    return only(samples, keep)


def only(samples: Samples, keep: NDArray[np.bool_]) -> Samples:
    if keep.all():
        return samples
    return Samples(
        values=samples.values[keep],
        unit=samples.unit,
        labels={name: replace(label, codes=label.codes[keep]) for name, label in samples.labels.items()},
        kinds=samples.kinds,
        rounds=None if samples.rounds is None else samples.rounds[keep],
        starts=None if samples.starts is None else samples.starts[keep],
        lags=None if samples.lags is None else samples.lags[keep],
        settings=samples.settings,
    )

"""Pairs new samples with earlier ones: a baseline's, or a saved model's."""

from collections.abc import Sequence

from longpole._base.errors import InputError
from longpole._base.units import SECONDS_PER
from longpole._models.groups import Key, describe

# Samples from another place are what a comparison is for.
_MAY_DIFFER = {"file", "directory", "filesystem"}


def counterpart(key: Key, others: Sequence[Key]) -> int | None:
    """The index of the one key among ``others`` that agrees with ``key`` in every column that both have."""
    if key in others:
        return others.index(key)
    agreeing = [
        index
        for index, other in enumerate(others)
        if all(other[name] == key[name] for name in other.keys() & key.keys() - _MAY_DIFFER)
    ]
    return agreeing[0] if len(agreeing) == 1 else None


def no_counterpart(what: str, key: Key, others: Sequence[Key]) -> InputError:
    return InputError(
        f"{what} has no one group like the samples' ({describe(key) or 'ungrouped'}). "
        f"It has: {'; '.join(describe(other) for other in others[:5])}."
    )


def conversion(unit: str | None, wanted: str | None, what: str) -> float:
    """The factor from the ``unit`` of ``what`` to the samples' own."""
    if unit == wanted:
        return 1.0
    if unit in SECONDS_PER and wanted in SECONDS_PER:
        return SECONDS_PER[unit] / SECONDS_PER[wanted]
    raise InputError(
        f"the unit of {what} is {unit or 'unknown'} and that of the samples is {wanted or 'unknown'}. "
        'State it with --unit, or in the header as in "latency (ms)".'
    )

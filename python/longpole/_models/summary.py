"""What a group's values say without a model, and which assumptions they break."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec
import numpy as np

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.results import Caveat, Estimate, Result
from longpole._base.samples import Floats
from longpole._base.units import format_value
from longpole._models.families import NAMES, NO_FIT
from longpole._models.groups import Group, Key, describe
from longpole._models.method import Method

Quantile = TypeVar("Quantile", bound=Estimate)

FEW_SAMPLES = 100


@dataclass(frozen=True)
class Drift(Result):
    row: int
    median_before: float
    median_after: float


@dataclass(frozen=True)
class Summary(Result):
    min: float
    max: float
    mean: float
    sd: float
    skewness: float
    kurtosis: float
    quantiles: Mapping[str, Estimate]
    sorted: bool
    lag1: float
    """The rank correlation of each value with the next."""
    correlation_time: float
    """How many consecutive values are worth one independent value."""
    extremal_index: float | None
    drift: Drift | None
    modes: tuple[float, ...]
    coarse_step: float | None


@dataclass(frozen=True)
class Prepared:
    """A group, sorted, compressed and diagnosed once for all that is asked of it."""

    group: Group
    native: _native.Sample
    summary: Summary
    warnings: tuple[Caveat, ...]

    def predictor(self, family: str | None, method: Method) -> _native.Predictor:
        try:
            return self.native.predictor(method.encode(family=family))
        except _native.NoFit as cause:
            where = f" for {describe(self.group.key)}" if self.group.key else ""
            raise InputError(f"no {NAMES[family or 'gev']} fit{where}: {NO_FIT[str(cause)]}.") from None


def prepare(groups: Sequence[Group], unit: str | None) -> tuple[list[Prepared], tuple[Caveat, ...]]:
    """The groups that can be modelled, and warnings about those that cannot. Having none is an error."""
    prepared, refused = [], []
    for group in groups:
        try:
            native = _native.Sample(group.values)
        except _native.Unusable as cause:
            refused.append((group.key, [Caveat("group_skipped", f"left out, because {cause}.")]))
            if len(refused) == len(groups):
                where = f"none of the {len(groups):,} groups can be modelled. In {describe(group.key)}, "
                varying = [name for name in group.key if groups[0].key[name] != group.key[name]]
                pooling = f" To take them together, use --pool {varying[0]}." if varying else ""
                raise InputError(f"{where if len(groups) > 1 else ''}{cause}.{pooling}") from None
        else:
            summary = msgspec.json.decode(native.summary(), type=Summary)
            summary = replace(summary, quantiles=allowing_for_time_outs(summary.quantiles, [group]))
            prepared.append(Prepared(group, native, summary, tuple(_caveats(group, summary, unit))))
    return prepared, merge_warnings(refused, [group.key for group in groups])


def allowing_for_time_outs(quantiles: Mapping[str, Quantile], groups: Iterable[Group]) -> dict[str, Quantile]:
    """They count at the time limit, and may have been any amount slower."""
    limits = (float(np.sort(group.values)[-group.timed_out :][0]) for group in groups if group.timed_out)
    limit = min(limits, default=math.inf)
    return {
        level: replace(one, low=one.low and min(one.low, limit), high=None)
        if (one.high or 0) >= limit
        else one
        for level, one in quantiles.items()
    }


def summarise(values: Floats) -> Summary | None:
    try:
        return msgspec.json.decode(_native.Sample(np.ascontiguousarray(values)).summary(), type=Summary)
    except _native.Unusable:
        return None


def correlation_time(values: Floats) -> float:
    summary = summarise(values)
    return summary.correlation_time if summary else 1.0


def merge_warnings(
    by_group: Sequence[tuple[Key, Iterable[Caveat]]], keys: Sequence[Key] = ()
) -> tuple[Caveat, ...]:
    """One warning of each code, in the words of the first group that has it."""
    keys = keys or [key for key, _ in by_group]
    by_code: dict[str, list[tuple[Key, Caveat]]] = {}
    for key, caveats in by_group:
        for caveat in caveats:
            by_code.setdefault(caveat.code, []).append((key, caveat))

    def merged(key: Key, caveat: Caveat, others: int) -> Caveat:
        more = f" (and {others:,} more group{'s' * (others > 1)})" if others else ""
        name = describe(key, keys) + more
        return replace(caveat, message=f"{name}: {caveat.message}") if name else caveat

    return tuple(merged(*alike[0], len(alike) - 1) for alike in by_code.values())


def _caveats(group: Group, summary: Summary, unit: str | None) -> Iterator[Caveat]:
    n = len(group.values)
    if group.timed_out:
        yield Caveat(
            "timed_out",
            f"{group.timed_out:,} of the requests timed out. They count at the time limit, "
            "so the real tail is slower than shown.",
        )
    if n < FEW_SAMPLES:
        yield Caveat(
            "few_samples",
            f"there are only {n} samples, too few to tell tails apart, and the intervals are rough.",
            "Aim for 400 or more.",
        )
    if summary.correlation_time > 1:
        # The correlation may lie in the tail alone, or at longer lags.
        lag1 = f" (lag-1 rank correlation {summary.lag1:.2f})" * (summary.lag1 >= 0.1)
        yield Caveat(
            "serial_dependence",
            f"consecutive samples are correlated{lag1}, so the intervals are wider.",
            "The load probably changed during the run. A longer run narrows them.",
        )
    if summary.sorted and n >= 10:
        yield Caveat(
            "sorted_rows",
            "the values are sorted, so dependence and drift cannot be seen, and the intervals assume none.",
            "Give them in the order in which they were measured.",
        )
    if drift := summary.drift:
        before, after = (format_value(median, unit) for median in (drift.median_before, drift.median_after))
        yield Caveat(
            "drift",
            f"the median moved from {before} to {after} about {drift.row / n:.0%} of the way through.",
            "The load probably changed, and another run may differ.",
        )
    if len(summary.modes) > 1:
        peaks = ", ".join(format_value(mode, unit) for mode in summary.modes[:5])
        yield Caveat(
            "several_modes",
            f"the values gather around {len(summary.modes)} peaks ({peaks}).",
            "Unlike requests may be mixed, such as cache hits and misses, or fast and slow targets.",
        )
    if summary.coarse_step:
        yield Caveat(
            "coarse_timer",
            f"the values are rounded to steps of {format_value(summary.coarse_step, unit)}, which is coarse "
            "beside their spread. Quantile intervals and tests of fit allow for that.",
        )

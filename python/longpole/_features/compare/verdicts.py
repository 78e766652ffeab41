"""Tests every pair, and corrects for how many there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from longpole._base.runs import Better
from longpole._base.samples import Floats
from longpole._features.compare.measurements import Measurement
from longpole._features.compare.pairs import Pair
from longpole._features.compare.result import Basis, CrossCheck, MetricComparison, Ranks, Side, Tail, Verdict
from longpole._models import means
from longpole._models.intervals import level_margin, percent_change, quantile, quantile_change
from longpole._models.rank_tests import holm, mann_whitney, tail_share, tail_test

Check = TypeVar("Check", bound=CrossCheck)
SECOND_OPINION = 0.25
"""The ranks and the tail overrule the mean at this share of alpha, so that they add little to the risk."""


@dataclass(frozen=True)
class Threshold:
    """What a change must meet to count."""

    alpha: float = 0.05
    min_change: float = 0.0

    def met(self, p_corrected: float, change_percent: float) -> bool:
        return p_corrected <= self.alpha and not abs(change_percent) < self.min_change


def judge(pairs: Sequence[Pair], threshold: Threshold) -> list[MetricComparison]:
    """Each metric is judged alone first. The correction can then only take verdicts back."""
    alone = [_alone(before, after, threshold.alpha / len(pairs)) for before, after in pairs]
    of_means = holm([metric.p_corrected for metric in alone])
    of_ranks = holm([metric.ranks.p for metric in alone])
    of_tails = holm([metric.tail.p if metric.tail else math.nan for metric in alone])
    corrected = [
        replace(
            metric,
            p_corrected=p,
            ranks=_corrected(metric.ranks, ranks_p, threshold),
            tail=metric.tail and _corrected(metric.tail, tail_p, threshold),
        )
        for metric, p, ranks_p, tail_p in zip(alone, of_means, of_ranks, of_tails, strict=True)
    ]
    return [_decided(metric, threshold) for metric in corrected]


def _decided(metric: MetricComparison, threshold: Threshold) -> MetricComparison:
    """The mean decides, unless it misses a worsening, as one straggler can make it do."""
    by_mean = threshold.met(metric.p_corrected, metric.change_percent)
    if not (by_mean and metric.verdict != "better"):
        checks: dict[Basis, CrossCheck | None] = {"ranks": metric.ranks, "tail": metric.tail}
        for basis, check in checks.items():
            is_sure = check and threshold.met(check.p_corrected / SECOND_OPINION, check.change_percent)
            if check and is_sure and (check.verdict == "worse" or not metric.better):
                return replace(metric, shown_by=basis, verdict=check.verdict)
    return metric if by_mean else replace(metric, different=False, shown_by=None, verdict="no_evidence")


def _corrected(check: Check, p: float, threshold: Threshold) -> Check:
    verdict = check.verdict if threshold.met(p, check.change_percent) else "no_evidence"
    return replace(check, p_corrected=p, verdict=verdict)


def _verdict(rise: float, better: Better | None) -> Verdict:
    if better is None or not rise:
        return "no_evidence"
    return "better" if (rise > 0) == (better == "larger") else "worse"


def _side(values: Floats) -> Side:
    # Equal values must have no spread at all, and extreme ones must not overflow when squared.
    offsets = values - values[0]
    scale = float(np.abs(offsets).max()) or 1.0
    sd = scale * float((offsets / scale).std(ddof=1)) if len(values) > 1 else math.nan
    return Side(float(values[0] + offsets.mean()), sd, len(values), float(np.median(values)), values)


def inflation_of(before: Measurement, after: Measurement) -> float:
    """How many times correlation multiplies the variance of a difference between the two."""
    n, m = len(before.values), len(after.values)
    return (m * before.correlation_time + n * after.correlation_time) / (n + m)


def _alone(before: Measurement, after: Measurement, alpha: float) -> MetricComparison:
    old, new = _side(before.values), _side(after.values)
    better = before.better
    worth = [
        means.Mean(side.mean, side.sd, max(side.n / each.correlation_time, min(side.n, 2)))
        for side, each in ((old, before), (new, after))
    ]
    change = means.change(*worth)
    inflation = inflation_of(before, after)
    chance_larger, ranks_p = mann_whitney(before.values, after.values, inflation)
    return MetricComparison(
        name=before.name,
        subject=before.subject,
        unit=before.unit,
        better=better,
        before=old,
        after=new,
        change_percent=change.value,
        interval=change,
        percent_of_average=means.change_of_average(worth[0], worth[1], change),
        welch=means.welch(*(means.Mean(side.mean, side.sd, side.n) for side in (old, new))),
        # A coarse clock can leave no spread for Welch's test to work with.
        p_corrected=ranks_p if old.sd == new.sd == 0 else means.welch(*worth).p,
        different=True,
        shown_by="mean",
        verdict=_verdict(new.mean - old.mean, better),
        detectable_percent=means.detectable(worth[0], worth[1], alpha),
        ranks=Ranks(
            change_percent=percent_change(old.median, new.median),
            chance_larger=chance_larger,
            p=ranks_p,
            p_corrected=ranks_p,
            verdict=_verdict(chance_larger - 0.5, better),
        ),
        tail=_tail(before, after, better, inflation),
    )


def _tail(before: Measurement, after: Measurement, better: Better | None, inflation: float) -> Tail | None:
    share = tail_share(min(len(each.values) / each.correlation_time for each in (before, after)))
    if share is None:
        return None
    sign, level = (-1, share) if better == "larger" else (1, 1 - share)
    old, new = (
        quantile(each.values, level, level_margin(level, len(each.values) / each.correlation_time))
        for each in (before, after)
    )
    change = quantile_change(old, new)
    excess, p = tail_test(sign * before.values, sign * after.values, share, inflation)
    return Tail(
        level=level,
        before=old.value,
        after=new.value,
        change_percent=change.value,
        interval=change,
        p=p,
        p_corrected=p,
        verdict=_verdict(sign * excess, better),
    )

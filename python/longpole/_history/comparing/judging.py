"""Tests every pair, and corrects for how many there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from longpole._base.runs import Better
from longpole._base.samples import Floats
from longpole._history.comparing import means, order
from longpole._history.comparing.measurements import Measurement
from longpole._history.comparing.pairing import Pair
from longpole._history.comparing.result import CrossCheck, MetricComparison, Ranks, Side, Tail, Verdict

Check = TypeVar("Check", bound=CrossCheck)


@dataclass(frozen=True)
class Standard:
    """What a change must meet to count."""

    alpha: float = 0.05
    min_change: float = 0.0

    def met(self, p_corrected: float, change_percent: float) -> bool:
        return p_corrected <= self.alpha and not abs(change_percent) < self.min_change


def judge(pairs: Sequence[Pair], standard: Standard) -> list[MetricComparison]:
    """Each metric is judged alone first. The correction can then only take verdicts back."""
    alone = [_alone(before, after, standard.alpha / len(pairs)) for before, after in pairs]
    of_means = holm([metric.p_corrected for metric in alone])
    of_ranks = holm([metric.ranks.p for metric in alone])
    of_tails = holm([metric.tail.p if metric.tail else math.nan for metric in alone])
    return [
        replace(
            metric,
            p_corrected=p,
            different=(different := standard.met(p, metric.change_percent)),
            verdict=metric.verdict if different else "no_evidence",
            ranks=_corrected(metric.ranks, ranks_p, standard),
            tail=metric.tail and _corrected(metric.tail, tail_p, standard),
        )
        for metric, p, ranks_p, tail_p in zip(alone, of_means, of_ranks, of_tails, strict=True)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction, which holds however the metrics depend on one another. NaN is no test."""
    p = np.array(p_values)
    rising = np.argsort(p)[: np.isfinite(p).sum()]
    p[rising] = np.minimum(1, np.maximum.accumulate(p[rising] * np.arange(len(rising), 0, -1)))
    return [float(value) for value in p]


def _corrected(check: Check, p: float, standard: Standard) -> Check:
    verdict = check.verdict if standard.met(p, check.change_percent) else "no_evidence"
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


def _alone(before: Measurement, after: Measurement, alpha: float) -> MetricComparison:
    old, new = _side(before.values), _side(after.values)
    better = after.better if before.assumed else before.better
    worth = [
        means.Mean(side.mean, side.sd, max(side.n / each.correlation_time, min(side.n, 2)))
        for side, each in ((old, before), (new, after))
    ]
    change = means.change(*worth)
    inflation = (new.n * before.correlation_time + old.n * after.correlation_time) / (old.n + new.n)
    chance_larger, ranks_p = order.mann_whitney(before.values, after.values, inflation)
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
        verdict=_verdict(new.mean - old.mean, better),
        detectable_percent=means.detectable(worth[0], worth[1], alpha),
        ranks=Ranks(
            change_percent=means.percent_change(old.median, new.median),
            chance_larger=chance_larger,
            p=ranks_p,
            p_corrected=ranks_p,
            verdict=_verdict(chance_larger - 0.5, better),
        ),
        tail=_tail(before, after, better, inflation),
    )


def _tail(before: Measurement, after: Measurement, better: Better | None, inflation: float) -> Tail | None:
    share = order.tail_share(min(len(each.values) / each.correlation_time for each in (before, after)))
    if share is None:
        return None
    sign, level = (-1, share) if better == "larger" else (1, 1 - share)
    old, new = (order.quantile(each.values, level, each.correlation_time) for each in (before, after))
    change = order.quantile_change(old, new)
    excess, p = order.tail_test(sign * before.values, sign * after.values, share, inflation)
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

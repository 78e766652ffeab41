"""The metrics that were not found worse, but cannot be called fine either."""

import math
from collections.abc import Iterator, Sequence

from longpole._base.gates import LARGE
from longpole._base.results import Caveat
from longpole._base.wording import counted, worded
from longpole._features.compare.caveats import named
from longpole._features.compare.measurements import Measurement
from longpole._features.compare.pairs import Pair, described
from longpole._features.compare.result import MetricComparison
from longpole._features.compare.verdicts import Threshold, inflation_of
from longpole._models.rank_tests import mann_whitney

_MORE_RUNS = "Make more runs, or choose the metrics that matter with --metric."
_MESSAGES = {
    "unknown_direction": (
        "{} changed, and which way is better is unknown.",
        "Say it with --better larger or --better smaller.",
    ),
    "too_few_runs": (
        "{} cannot be tested, because a side has only one value.",
        "Repeat the runs, and compare two folders of outputs.",
    ),
    "may_be_worse": (
        "{} looks worse in the median or the tail, but not surely enough for a verdict.",
        _MORE_RUNS,
    ),
    "too_noisy": ("the values of {} are too few or too scattered to rule out a large loss.", _MORE_RUNS),
}


def unknowns_of(
    pairs: Sequence[Pair],
    metrics: Sequence[MetricComparison],
    lost: Sequence[Measurement],
    threshold: Threshold,
) -> Iterator[Caveat]:
    """``lost`` were measured before, and not after."""
    if lost:
        message = f"there is no value after for {counted(len(lost), 'metric')}: {described(lost)}."
        yield Caveat("not_measured", message, "Run them again, or leave them out with --metric or --kernel.")
    codes = (_codes(*both, threshold) for both in zip(pairs, metrics, strict=True))
    yield from worded(_MESSAGES, named(metrics, codes))


def _codes(sides: Pair, metric: MetricComparison, threshold: Threshold) -> Iterator[str]:
    if metric.verdict == "worse":
        return
    worse_ways = {"smaller": [1], "larger": [-1], None: [1, -1]}[metric.better]
    factor = max(LARGE, 1 + threshold.min_change / 100)
    if min(metric.before.n, metric.after.n) < 2:
        yield "too_few_runs"
    elif metric.different and not metric.better:
        yield "unknown_direction"
    elif "worse" in (metric.ranks.verdict, metric.tail and metric.tail.verdict):
        yield "may_be_worse"
    elif not metric.different and not all(
        _rules_out(sides, metric, 100 * (factor**way - 1), threshold) for way in worse_ways
    ):
        yield "too_noisy"


def _rules_out(sides: Pair, metric: MetricComparison, percent: float, threshold: Threshold) -> bool:
    """Whether the means or the ranks show that the change stops short of ``percent``."""
    way = math.copysign(1, percent)
    if metric.before.sd == metric.after.sd == 0:  # a coarse clock, which leaves no interval
        return (
            way * (metric.after.mean - metric.before.mean)
            <= abs(metric.before.mean) * threshold.min_change / 100
        )
    end = metric.interval.high if way > 0 else metric.interval.low
    if end is not None and way * end < way * percent:
        return True
    before, after = (side.values for side in sides)
    chance_larger, p = mann_whitney(before + abs(before) * percent / 100, after, inflation_of(*sides))
    return way * (chance_larger - 0.5) < 0 and p <= 0.05

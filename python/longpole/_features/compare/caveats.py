"""Where the tests of a metric disagree, or had to allow for correlation."""

from collections.abc import Iterable, Iterator, Sequence

from longpole._base.results import Caveat
from longpole._base.wording import shorten, worded
from longpole._features.compare.pairs import Pair
from longpole._features.compare.result import MetricComparison

_MESSAGES = {
    "ranks_disagree": (
        "the ranks show a change in {} that the means do not.",
        "A few extreme runs probably hide it from Welch's test. The page's box plots show them.",
    ),
    "tail_worse": ("the tail of {} got worse, although the mean gives no such verdict.", None),
    "correlated": (
        "consecutive values of {} are correlated, so the intervals are wider and a verdict needs more.",
        "The level may have moved within one side; longpole watch shows when.",
    ),
}


def caveats(pairs: Sequence[Pair], metrics: Sequence[MetricComparison]) -> Iterator[Caveat]:
    return worded(_MESSAGES, named(metrics, map(_codes, pairs, metrics)))


def named(metrics: Sequence[MetricComparison], codes: Iterable[Iterable[str]]) -> Iterator[tuple[str, str]]:
    several = len({metric.subject.kernel for metric in metrics}) > 1
    for metric, its_codes in zip(metrics, codes, strict=True):
        name = f'"{shorten(metric.name)}"' + f" of {shorten(metric.subject.kernel)}" * several
        yield from ((code, name) for code in its_codes)


def _codes(sides: Pair, metric: MetricComparison) -> Iterator[str]:
    of_mean = metric.verdict if metric.shown_by == "mean" else "no_evidence"
    if metric.ranks.verdict not in ("no_evidence", of_mean):
        yield "ranks_disagree"
    if metric.tail and metric.tail.verdict == "worse" != of_mean:
        yield "tail_worse"
    if metric.welch.p <= 0.05 and any(side.correlation_time > 1 for side in sides):
        yield "correlated"

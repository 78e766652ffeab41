"""Where a verdict should not be taken at its word."""

import math
from collections.abc import Iterator, Sequence

from longpole._base.results import Caveat
from longpole._base.wording import listing, shorten
from longpole._history.comparing.measurements import Measurement
from longpole._history.comparing.order import lag1
from longpole._history.comparing.pairing import Pair
from longpole._history.comparing.result import MetricComparison

_MESSAGES = {
    "too_few_runs": (
        "{} cannot be tested, because a side has only one value.",
        "Repeat the runs, and compare two folders of outputs.",
    ),
    "direction_assumed": ("smaller is taken to be better for {}.", "If it is not, say --better larger."),
    "ranks_disagree": (
        "the ranks show a change in {} that the means do not.",
        "A few extreme runs probably hide it from Welch's test. The page's box plots show them.",
    ),
    "tail_worse": ("the tail of {} got worse, although the mean gives no such verdict.", None),
    "correlated": (
        "consecutive runs of {} are correlated, so the change is less certain than it looks.",
        "The level may have moved within one side; longpole watch shows when.",
    ),
}


def caveats(pairs: Sequence[Pair], metrics: Sequence[MetricComparison]) -> Iterator[Caveat]:
    concerned: dict[str, list[str]] = {code: [] for code in _MESSAGES}
    several = len({metric.subject.kernel for metric in metrics}) > 1
    for sides, metric in zip(pairs, metrics, strict=True):
        name = f'"{shorten(metric.name)}"' + f" of {shorten(metric.subject.kernel)}" * several
        for code in _codes(sides, metric):
            concerned[code].append(name)
    for code, (message, advice) in _MESSAGES.items():
        if names := concerned[code]:
            yield Caveat(code, message.format(listing(list(dict.fromkeys(names)), 3)), advice)


def _codes(sides: Pair, metric: MetricComparison) -> Iterator[str]:
    if min(metric.before.n, metric.after.n) < 2:
        yield "too_few_runs"
    if all(side.assumed for side in sides):
        yield "direction_assumed"
    if metric.ranks.verdict not in ("no_evidence", metric.verdict):
        yield "ranks_disagree"
    if metric.tail and metric.tail.verdict == "worse" != metric.verdict:
        yield "tail_worse"
    if metric.different and any(map(_correlated, sides)):
        yield "correlated"


def _correlated(side: Measurement) -> bool:
    """And not yet allowed for."""
    return side.correlation_time == 1 and lag1(side.values) > max(0.2, 3 / math.sqrt(len(side.values)))

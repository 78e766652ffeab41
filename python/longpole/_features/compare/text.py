"""A comparison in words and tables."""

import math
from collections.abc import Iterator, Sequence

from longpole._base.results import Estimate
from longpole._base.runs import Subject
from longpole._base.units import format_number, metric_unit
from longpole._base.wording import counted, listing, printable
from longpole._features.compare.result import (
    Comparison,
    CrossCheck,
    FailureComparison,
    MetricComparison,
    Tail,
)
from longpole._inputs.runs.table import TABLE
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text

MAX_DIFFERENCES = 20
_CONVENTIONS = {"before": "the mean before", "average": "the average of the two means"}


def summary(comparison: Comparison) -> list[Block]:
    sections = [
        Section(title(subject), [means_table(comparison, metrics), checks_table(metrics)])
        for subject, metrics in by_subject(comparison).items()
    ]
    conclusion = Section(headline(comparison), [*_lost_to_correction(comparison), legend(comparison)])
    return [*sections, *failures(comparison), *environment(comparison), conclusion]


def _lost_to_correction(comparison: Comparison) -> Iterator[Text]:
    """Or a small p beside "no evidence" would look like a mistake."""
    # For single requests the corrected p also allows for correlation, which can make it larger still.
    alpha, tests = comparison.alpha, len(comparison.metrics)
    names = [
        printable(metric.name)
        for metric in comparison.metrics
        if not metric.different and metric.welch.p <= alpha < metric.p_corrected <= metric.welch.p * tests
    ]
    if names:
        yield Text(
            f"Taken alone, {listing(list(dict.fromkeys(names)), 3)} would pass the test, but among {tests:,} "
            "metrics that may be chance. To settle it, make more runs and test fewer metrics, with --metric."
        )


def by_subject(comparison: Comparison) -> dict[Subject, list[MetricComparison]]:
    grouped: dict[Subject, list[MetricComparison]] = {}
    for metric in comparison.metrics:
        grouped.setdefault(metric.subject, []).append(metric)
    return grouped


def title(subject: Subject) -> str:
    return printable(str(subject))


def headline(comparison: Comparison) -> str:
    return comparison.gate.headline(_findings(comparison))


def _findings(comparison: Comparison) -> str:
    if failing := [one for one in comparison.failures if one.verdict == "worse"]:
        others = comparison.regressions - 1
        return f"Worse: {_failure_counts(failing[0])}" + f", with {counted(others, 'more regression')}" * (
            others > 0
        )
    verdicts = [verdict(metric) for metric in comparison.metrics]
    if len(verdicts) == 1:
        (metric,) = comparison.metrics
        if metric.shown_by == "ranks":
            return f"{verdicts[0].capitalize()}: {signed(metric.ranks.change_percent)}% in the median"
        if metric.shown_by == "tail" and metric.tail:
            tail = metric.tail
            return f"{verdicts[0].capitalize()}: {signed(tail.change_percent)}% in the tail ({_level(tail)})"
        change = shown_change(comparison, metric)
        return f"{verdicts[0].capitalize()}: {signed(change.value)}% ({phrases.ends(change, signed)})"
    counts = [
        f"{verdicts.count(word):,} {word}" for word in ("worse", "better", "changed") if word in verdicts
    ]
    return f"Of {counted(len(verdicts), 'metric')}, {', '.join(counts) or 'none shows a change'}"


def _failure_counts(one: FailureComparison) -> str:
    whose = f" of {title(one.subject)}" * (one.subject != Subject(TABLE))
    return (
        f"{one.after.failed:,} of {counted(one.after.n, one.of)}{whose} failed after, "
        f"and {one.before.failed:,} of {one.before.n:,} before"
    )


def failures(comparison: Comparison) -> list[Block]:
    rows = [
        [
            title(one.subject),
            *(f"{s.failed:,} of {s.n:,}" for s in (one.before, one.after)),
            p_value(one.p),
            one.verdict.replace("_", " "),
        ]
        for one in comparison.failures
    ]
    return (
        [Section("Failures", [Table([["kernel", "before", "after", "p", "verdict"], *rows], "<>>><")])]
        if rows
        else []
    )


def legend(comparison: Comparison) -> Text:
    corrected = f", after Holm's correction for {len(comparison.metrics):,} metrics" * (
        len(comparison.metrics) > 1
    )
    return Text(
        f"Changes are in percent of {_CONVENTIONS[comparison.percent_of]}, with 95% intervals. p is Welch's. "
        f"A verdict needs p ≤ {comparison.alpha:g}{corrected}. "
        "A true change smaller than the detectable one may well have been missed."
    )


def verdict(metric: MetricComparison) -> str:
    return "changed" if metric.different and not metric.better else metric.verdict.replace("_", " ")


def shown_change(comparison: Comparison, metric: MetricComparison) -> Estimate:
    return metric.percent_of_average if comparison.percent_of == "average" else metric.interval


def signed(percent: float) -> str:
    if not math.isfinite(percent):
        return "-"
    return f"{percent:+.{0 if abs(percent) >= 99.95 else 1 if abs(percent) >= 0.095 else 2}f}"


def p_value(p: float) -> str:
    return "-" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.2g}"


def _sides(metric: MetricComparison) -> Iterator[str]:
    factor, unit = metric_unit(max(abs(metric.before.mean), abs(metric.after.mean)), metric.unit)
    for side in (metric.before, metric.after):
        spread = f" ± {format_number(side.sd * factor)}" if side.n > 1 else ""
        yield f"{format_number(side.mean * factor)}{spread}"
        yield f"{side.n:,}"
    yield printable(unit) if unit else ""


def means_table(comparison: Comparison, metrics: Sequence[MetricComparison]) -> Table:
    rows = [["metric", "before ± sd", "n", "after ± sd", "n", "unit", "change %", "interval", "p", "verdict"]]
    for metric in metrics:
        change = shown_change(comparison, metric)
        interval = "-" if change.low is None and change.high is None else phrases.ends(change, signed)
        figures = [signed(change.value), interval, p_value(metric.welch.p)]
        basis = f", by {metric.shown_by}" if metric.shown_by in ("ranks", "tail") else ""
        rows.append([printable(metric.name), *_sides(metric), *figures, verdict(metric) + basis])
    return Table(rows, "<>>>><>>><")


def _level(tail: Tail) -> str:
    return f"p{tail.level * 100:g}"


def _opinion(check: CrossCheck | None) -> list[str]:
    if check is None:
        return ["-", "too few"]
    return [signed(check.change_percent), check.verdict.replace("_", " ")]


def checks_table(metrics: Sequence[MetricComparison]) -> Table:
    rows = [["metric", "corrected p", "detectable %", "median %", "by ranks", "tail", "tail %", "by tail"]]
    for metric in metrics:
        detectable = signed(metric.detectable_percent).replace("+", "±")
        level = _level(metric.tail) if metric.tail else "-"
        checks = [*_opinion(metric.ranks), level, *_opinion(metric.tail)]
        rows.append([printable(metric.name), p_value(metric.p_corrected), detectable, *checks])
    width = None if any(metric.tail for metric in metrics) else -3
    return Table([row[:width] for row in rows], "<>>><<><"[:width])


def environment(comparison: Comparison) -> list[Block]:
    rows = [
        [printable(cell or "-") for cell in (each.name, each.before, each.after)]
        for each in comparison.environment
    ]
    if not rows:
        return []
    more = [Text(f"And {listing([row[0] for row in rest], 10)}.")] if (rest := rows[MAX_DIFFERENCES:]) else []
    table = Table([["item", "before", "after"], *rows[:MAX_DIFFERENCES]], "<<<")
    return [Section("What changed in the environment", [table, *more])]

"""A check in words, short enough for one screen."""

from collections.abc import Iterator

from longpole._base.units import format_size, format_value
from longpole._check.result import Answer, Check
from longpole._check.self_test import SelfTest
from longpole._models.predicting import quantile_name
from longpole._report import fit_text, phrases, predict_text
from longpole._report.blocks import Block, Section, Table, Text

SAID_IN_THE_ANSWER = ("extrapolated", "not_independent", "nothing_fits")
"""The codes of the warnings that the summary already gives in place."""

_BYPASSES = {"direct": "O_DIRECT", "sync": "O_SYNC", "fsync": "fsync and eviction"}


def what_was_measured(check: Check) -> str:
    probe, settings = check.probe, check.settings
    method = _BYPASSES.get(settings["bypass"], settings["bypass"])
    budget = f" (budget of {format_size(probe.limits.max_bytes)} reached)" * (probe.stopped == "max_bytes")
    size, seconds = format_size(probe.steps[0].size), format_value(probe.seconds, "s")
    return (
        f"{check.n:,} requests of {size} in {seconds}{budget} "
        f"on {settings['filesystem']}, with {method}. Brackets hold 95% intervals."
    )


def summary(check: Check) -> list[Block]:
    answers = [Section(_title(answer), list(_answer(check, answer))) for answer in check.answers]
    return [*answers, fit_text.overview(check.groups, check.unit)]


def _title(answer: Answer) -> str:
    test = answer.self_test
    if test is None:
        finding = "too few rounds for the self-test"
    elif test.verdict == "passed":
        finding = f"independent of each other, up to {test.concurrency} at once"
    elif test.verdict == "inconclusive":
        finding = "too few rounds to tell whether they are independent"
    elif test.worst.error_percent < 0:
        finding = "they share a bottleneck"
    else:
        finding = "they are not independent, and do better together than alone"
    return f"{answer.op.capitalize()}s: {finding}"


def _answer(check: Check, answer: Answer) -> Iterator[Block]:
    test, group = answer.self_test, check._group_of(answer)
    holds = test is not None and test.verdict == "passed"
    predicted = f"of {check.slowest_of:,}, " + ("predicted" if holds else "assuming independence")
    rows = [
        [
            predicted,
            *(
                phrases.with_interval(q, check.unit) + "*" * (q.basis == "extrapolated")
                for q in answer.quantiles.values()
            ),
        ]
    ]
    if test:
        real = test.measured[str(test.concurrency)].values()
        measured = [f"of {test.concurrency}, measured", *(phrases.with_interval(q, check.unit) for q in real)]
        rows.insert(1 if holds else 0, measured)
    yield Table([["slowest", *map(quantile_name, answer.quantiles)], *rows], "<<<")
    if answer.extrapolated:
        yield Text(f"* {predict_text.basis(answer.quantiles['0.99'], group)}.")
    if test:
        yield Text(_self_test(test, check.unit))


def _self_test(test: SelfTest, unit: str) -> str:
    trials = (
        f"{format_value(trial.predicted.value, unit)} ({trial.error_percent:+.0f}%) from {trial.concurrency}"
        for trial in test.trials
    )
    return f"Self-test: the median of {test.concurrency} was predicted as {' and '.join(trials)} at once."

"""A check in words, short enough for one screen."""

import math
from collections.abc import Iterator, Sequence

from longpole._base.units import format_size, format_value
from longpole._check.result import Answer, Check
from longpole._check.self_test import SelfTest
from longpole._models.predicting import quantile_name
from longpole._report import blame_text, fit_text, phrases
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
    blocks: list[Block] = [Section(_title(answer), list(_answer(check, answer))) for answer in check.answers]
    blocks += _footnote(check.answers)
    if check.blame:
        blocks.append(Section(blame_text.title(check.blame), list(blame_text.findings(check.blame, 3))))
    return [*blocks, _requests(check)]


def _title(answer: Answer) -> str:
    test = answer.self_test
    if test is None:
        finding = "no self-test, for want of rounds at two levels of concurrency"
    elif test.verdict == "passed":
        finding = f"independent of each other, up to {test.concurrency} at once"
    elif not test.overlapped:
        finding = f"too quick for this machine's processors to keep {test.concurrency} under way at once"
    elif test.verdict == "inconclusive":
        finding = "the rounds vary too much to tell whether they are independent"
    elif test.found_bottleneck:
        finding = "they share a bottleneck"
    else:
        finding = "they are not independent, and do better together than alone"
    return f"{answer.op.capitalize()}s: {finding}"


def _answer(check: Check, answer: Answer) -> Iterator[Block]:
    test = answer.self_test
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
    if answer.if_shared:
        rows.append(
            [
                f"of {check.slowest_of:,}, if all share it",
                phrases.with_interval(answer.if_shared, check.unit),
                "",
            ]
        )
    yield Table([["slowest", *map(quantile_name, answer.quantiles)], *rows], "<<<")
    if test:
        yield Text(_self_test(test))


def _self_test(test: SelfTest) -> str:
    errors = ", ".join(f"{trial.error_percent:+.0f}% from {trial.concurrency}" for trial in test.trials)
    return f"Self-test, the error in predicting {test.concurrency} at once: {errors}."


def _footnote(answers: Sequence[Answer]) -> list[Block]:
    beyond = [q for answer in answers for q in answer.quantiles.values() if q.basis == "extrapolated"]
    needed = phrases.rough_count(max((quantile.samples_needed or math.inf for quantile in beyond), default=0))
    return [Text(f"* Extrapolated beyond the data: {needed} samples would settle it.")] if beyond else []


def _requests(check: Check) -> Table:
    rows = [["", "at once", "median", "99th pct", "in the tail", "best model"]]
    for group in check.groups:
        rows.append([str(group.key["op"]), str(group.key["concurrency"]), *fit_text.brief(group, check.unit)])
    return Table(rows, "<>>>><")

"""The page of a check: the answers, the evidence for each operation, and then the models."""

from longpole._base.units import format_metric
from longpole._features.blame.page import MAX_ROWS, heat_maps
from longpole._features.blame.text import ranking
from longpole._features.check import text
from longpole._features.check.result import Answer, Check
from longpole._features.fit import text as fit_text
from longpole._features.fit.sample_figures import SampleFigures
from longpole._features.predict.figures import slowest_of_n
from longpole._render import phrases
from longpole._render.blocks import Section, Table
from longpole._render.page import Page


def page(check: Check) -> Page:
    settings = check.settings
    models = [
        Section(fit_text.title(group), fit_text.details(group, check.unit), folded=True)
        for group in check.groups
    ]
    return Page(
        f"Response times of {settings['directory']}",
        [
            Section(
                f"How long will the slowest of {check.slowest_of:,} take?",
                [*text.answers(check), *text.details(check)],
            ),
            *(_evidence(check, answer) for answer in check.answers),
            *_stragglers(check),
            Section("Single requests at every level, and their models", [_requests(check), *models]),
        ],
        f"Measured from {settings['host']} at {settings['started']}: {text.what_was_measured(check)}",
        explains_models=True,
    )


def _stragglers(check: Check) -> list[Section]:
    if not check.blame:
        return []
    return [Section("Targets and hosts", [*heat_maps(check.blame), ranking(check.blame, MAX_ROWS)])]


def _evidence(check: Check, answer: Answer) -> Section:
    lowest = [group for group in check.groups if group.key["op"] == answer.op][:1]
    alone = [figure for group in lowest for figure in SampleFigures(group, check.unit).main()]
    return Section(
        f"{answer.op.capitalize()}s: the wait for N at once, and single requests alone",
        [slowest_of_n(answer, check.unit), *alone, *_rounds(check, answer)],
    )


def _rounds(check: Check, answer: Answer) -> list[Table]:
    if not answer.self_test:
        return []
    size, rows = check.probe.steps[0].size, [["at once", "a round takes", "throughput"]]
    for level, quantiles in answer.self_test.measured.items():
        median = quantiles["0.5"]
        rate = format_metric(int(level) * size / median.value, "B/s")
        rows.append([f"{int(level):,}", phrases.with_interval(median, check.unit), rate])
    return [Table(rows, "><>")]


def _requests(check: Check) -> Table:
    rows = [["", "at once", "median", "99th pct", "in the tail", "best model"]]
    for group in check.groups:
        rows.append([str(group.key["op"]), str(group.key["concurrency"]), *fit_text.brief(group, check.unit)])
    return Table(rows, "<>>>><")

"""The page of a check: the answer, the evidence for each operation, and then every model."""

from longpole._check import text
from longpole._check.result import Answer, Check
from longpole._models.groups import describe
from longpole._report.blame_text import ranking
from longpole._report.blocks import Section
from longpole._report.decision_figures import heat_map
from longpole._report.group_figures import across_groups
from longpole._report.page import Page
from longpole._report.pages import MAX_ROWS, group_sections
from longpole._report.sample_figures import SampleFigures
from longpole._report.scaling_figure import slowest_of_n


def page(check: Check) -> Page:
    settings = check.settings
    models = [*across_groups(check.groups), *group_sections(check.groups, check.unit)]
    return Page(
        f"Response times of {settings['directory']}",
        f"Measured from {settings['host']} at {settings['started']}: {text.what_was_measured(check)}",
        [
            Section(f"How long will the slowest of {check.slowest_of:,} take?", text.summary(check)),
            *(_evidence(check, answer) for answer in check.answers),
            *_stragglers(check),
            Section("Every level and its models", models),
        ],
        check.warnings,
        settings,
    )


def _stragglers(check: Check) -> list[Section]:
    if not check.blame:
        return []
    return [
        Section("Targets and hosts", [*map(heat_map, check.blame._heat_maps), ranking(check.blame, MAX_ROWS)])
    ]


def _evidence(check: Check, answer: Answer) -> Section:
    group = check._group_of(answer)
    measured = answer.self_test.measured if answer.self_test else {}
    scaling = slowest_of_n(
        group,
        check.unit,
        {int(level): quantiles for level, quantiles in measured.items()},
        answer.concurrency,
    )
    name = describe({name: group.key[name] for name in ("op", "concurrency")})
    return Section(
        f"{name}: the requests behind the prediction", [scaling, *SampleFigures(group, check.unit).main()]
    )

"""What each command's page holds."""

from collections.abc import Iterator, Sequence
from functools import singledispatch

from longpole._features.advise import Advice
from longpole._features.advise import text as advice_text
from longpole._features.blame import Blame
from longpole._features.blame import text as blame_text
from longpole._features.compare.page import comparison_page
from longpole._features.fit import text as fit_text
from longpole._features.fit.group_figures import across_groups
from longpole._features.fit.run import Fit, GroupFit
from longpole._features.fit.sample_figures import SampleFigures, time_series
from longpole._features.forecast.page import forecast_page
from longpole._features.predict import text as predict_text
from longpole._features.predict.figures import slowest_of_n
from longpole._features.predict.run import Prediction
from longpole._features.report.decision_figures import heat_map, time_by_stripe_count
from longpole._features.report.trace_pages import replay_page, trace_page
from longpole._features.score import text as score_text
from longpole._features.score.run import Score
from longpole._features.watch.page import watch_page
from longpole._models.predictor import Predictor
from longpole._render.blocks import Block, Section, Text
from longpole._render.page import Page
from longpole._render.phrases import source_names

MAX_DRAWN_GROUPS = 48
MAX_ROWS = 500


@singledispatch
def page_of(result: object) -> Page:
    raise TypeError(f"there is no report of a {type(result).__name__}")


page_of.register(comparison_page)
page_of.register(watch_page)
page_of.register(trace_page)
page_of.register(replay_page)
page_of.register(forecast_page)


@page_of.register
def _of_blame(blame: Blame) -> Page:
    found = Section(
        blame_text.title(blame), [*blame_text.findings(blame, MAX_ROWS), *map(heat_map, blame.heat_maps)]
    )
    blocks = [found, Section("Ranking", [blame_text.ranking(blame, MAX_ROWS)])]
    return Page(
        f"Stragglers in {source_names(blame.sources)}",
        "",
        blocks,
        blame.warnings,
        blame.settings,
        explains_models=False,
    )


@page_of.register
def _of_advice(advice: Advice) -> Page:
    layouts = Section("Every layout", [time_by_stripe_count(advice), advice_text.table(advice.candidates)])
    title = f"Striping advice from {source_names(advice.sources)}"
    return Page(
        title,
        "",
        [*advice_text.summary(advice), layouts],
        advice.warnings,
        advice.settings,
        explains_models=False,
    )


@page_of.register
def _of_fit(fit: Fit) -> Page:
    shapes = list(across_groups(fit.groups))
    if len(fit.groups) == 1:
        (group,) = fit.groups
        blocks = [
            *fit_text.summary(fit),
            Section("Samples against models", [*_figures(group, fit.unit), *shapes]),
        ]
    else:
        overview = Section("All groups", [fit_text.overview(fit.groups, fit.unit), *shapes])
        blocks = [overview, *group_sections(fit.groups, fit.unit)]
    return Page(f"Response times in {source_names(fit.sources)}", "", blocks, fit.warnings, fit.settings)


def group_sections(groups: Sequence[GroupFit], unit: str | None) -> Iterator[Block]:
    for group in groups[:MAX_DRAWN_GROUPS]:
        caveats = [Text(f"Note: {caveat}") for caveat in group.warnings]
        blocks = [*fit_text.details(group, unit), *caveats, *_figures(group, unit)]
        yield Section(fit_text.title(group), blocks, folded=len(groups) > fit_text.MAX_DETAILED_GROUPS)
    if len(groups) > MAX_DRAWN_GROUPS:
        yield Text(f"Only the first {MAX_DRAWN_GROUPS} groups are drawn.")


def _figures(group: GroupFit, unit: str | None) -> list[Block]:
    figures = SampleFigures(group, unit)
    return [*figures.main(), *figures.diagnostic()]


@page_of.register
def _of_prediction(prediction: Prediction) -> Page:
    sections = []
    for index, group in enumerate(prediction.groups):
        blocks = list(predict_text.details(prediction, group))
        if index < MAX_DRAWN_GROUPS:
            blocks.append(slowest_of_n(group, prediction.unit))
            if isinstance(group.predictor, Predictor) and group.targets == 1:
                blocks.append(time_series(group.predictor.groups[0], prediction.unit))
        sections.append(Section(predict_text.title(prediction, group), blocks))
    title = f"The slowest of {prediction.slowest_of:,}, from {source_names(prediction.sources)}"
    return Page(title, "", sections, prediction.warnings, prediction.settings)


@page_of.register
def _of_score(score: Score) -> Page:
    sections = []
    for index, group in enumerate(score.groups):
        blocks = list(score_text.details(score, group))
        if index < MAX_DRAWN_GROUPS and group.failed < group.n:
            blocks.append(time_series(group.data, score.unit, ("unlikely above", group.threshold)))
        sections.append(Section(score_text.title(group), blocks))
    return Page(
        f"Unlikely samples in {source_names(score.sources)}",
        "",
        sections,
        score.warnings,
        score.settings,
        explains_models=False,
    )

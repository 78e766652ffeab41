"""What each command's page holds."""

from collections.abc import Iterator, Sequence

from longpole._models.fitting import Fit, GroupFit
from longpole._models.predicting import Prediction
from longpole._models.scoring import Score
from longpole._report import fit_text, predict_text, score_text
from longpole._report.blocks import Block, Section, Text
from longpole._report.group_figures import across_groups
from longpole._report.page import Page
from longpole._report.phrases import source_names
from longpole._report.sample_figures import SampleFigures, time_series
from longpole._report.scaling_figure import slowest_of_n

MAX_DRAWN_GROUPS = 48


def of_fit(fit: Fit) -> Page:
    folded = len(fit.groups) > fit_text.MAX_DETAILED_GROUPS
    sections = list(group_sections(fit.groups, fit.unit, folded))
    overview = Section("All groups", [fit_text.overview(fit.groups, fit.unit), *across_groups(fit.groups)])
    blocks = (
        [overview, *sections] if len(fit.groups) > 1 else [*sections, Section("Shape", overview.blocks[1:])]
    )
    return Page(f"Response times in {source_names(fit.sources)}", "", blocks, fit.warnings, fit.settings)


def group_sections(groups: Sequence[GroupFit], unit: str | None, folded: bool) -> Iterator[Block]:
    for group in groups[:MAX_DRAWN_GROUPS]:
        figures = SampleFigures(group, unit)
        caveats = [Text(f"Note: {caveat}") for caveat in group.warnings if len(groups) > 1]
        blocks = [*fit_text.details(group, unit), *caveats, *figures.main(), *figures.diagnostic()]
        yield Section(fit_text.title(group), blocks, folded)
    if len(groups) > MAX_DRAWN_GROUPS:
        yield Text(f"Only the first {MAX_DRAWN_GROUPS} groups are drawn.")


def of_prediction(prediction: Prediction) -> Page:
    sections = []
    for index, group in enumerate(prediction.groups):
        blocks = list(predict_text.details(prediction, group))
        if index < MAX_DRAWN_GROUPS:
            blocks.append(slowest_of_n(group, prediction.unit))
            if group.targets == 1:
                blocks.append(time_series(group._predictor.groups[0], prediction.unit))
        sections.append(Section(predict_text.title(prediction, group), blocks))
    title = f"The slowest of {prediction.slowest_of:,}, from {source_names(prediction.sources)}"
    return Page(title, "", sections, prediction.warnings, prediction.settings)


def of_score(score: Score) -> Page:
    sections = []
    for index, group in enumerate(score.groups):
        blocks = list(score_text.details(score, group))
        if index < MAX_DRAWN_GROUPS:
            blocks.append(time_series(group._data, score.unit, ("unlikely above", group.threshold)))
        sections.append(Section(score_text.title(group), blocks))
    return Page(
        f"Unlikely samples in {source_names(score.sources)}", "", sections, score.warnings, score.settings
    )

"""The page of ``score``."""

from longpole._features.fit.page import MAX_DRAWN_GROUPS
from longpole._features.fit.sample_figures import time_series
from longpole._features.score import text
from longpole._features.score.run import Score
from longpole._render.blocks import Section
from longpole._render.page import Page
from longpole._render.phrases import source_names


def page(score: Score) -> Page:
    sections = []
    for index, group in enumerate(score.groups):
        blocks = list(text.details(score, group))
        if index < MAX_DRAWN_GROUPS and group.failed < group.n:
            blocks.append(time_series(group.data, score.unit, ("unlikely above", group.threshold)))
        sections.append(Section(text.title(group), blocks))
    return Page(f"Unlikely samples in {source_names(score.sources)}", sections)

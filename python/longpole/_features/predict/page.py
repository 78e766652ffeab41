"""The page of ``predict``."""

from longpole._features.fit.page import MAX_DRAWN_GROUPS
from longpole._features.fit.sample_figures import time_series
from longpole._features.predict import text
from longpole._features.predict.figures import slowest_of_n
from longpole._features.predict.run import Prediction
from longpole._models.predictor import Predictor
from longpole._render.blocks import Section
from longpole._render.page import Page
from longpole._render.phrases import source_names


def page(prediction: Prediction) -> Page:
    sections = []
    for index, group in enumerate(prediction.groups):
        blocks = list(text.details(prediction, group))
        if index < MAX_DRAWN_GROUPS:
            blocks.append(slowest_of_n(group, prediction.unit))
            if isinstance(group.predictor, Predictor) and group.targets == 1:
                blocks.append(time_series(group.predictor.groups[0], prediction.unit))
        sections.append(Section(text.title(prediction, group), blocks))
    title = f"The slowest of {prediction.slowest_of:,}, from {source_names(prediction.sources)}"
    return Page(title, sections, explains_models=True)

"""The page of ``fit``."""

from collections.abc import Iterator, Sequence

from longpole._features.fit import text
from longpole._features.fit.group_figures import across_groups
from longpole._features.fit.run import Fit, GroupFit
from longpole._features.fit.sample_figures import SampleFigures
from longpole._render.blocks import Block, Section, Text
from longpole._render.page import Page
from longpole._render.phrases import source_names

MAX_DRAWN_GROUPS = 48


def page(fit: Fit) -> Page:
    shapes = list(across_groups(fit.groups))
    if len(fit.groups) == 1:
        (group,) = fit.groups
        blocks: list[Block] = [
            Section(text.title(group), list(text.answer(group, fit.unit))),
            Section("Samples against models", _evidence(group, fit.unit, shapes)),
        ]
    else:
        overview: list[Block] = [
            *text.heaviest(fit.groups, fit.unit),
            *shapes,
            text.overview(fit.groups, fit.unit),
        ]
        blocks = [Section("All groups", overview), *_sections(fit.groups, fit.unit)]
    return Page(f"Response times in {source_names(fit.sources)}", blocks, explains_models=True)


def _sections(groups: Sequence[GroupFit], unit: str | None) -> Iterator[Block]:
    for group in groups[:MAX_DRAWN_GROUPS]:
        caveats = [Text(f"Note: {caveat}") for caveat in group.warnings]
        blocks = [*text.answer(group, unit), *caveats, *_evidence(group, unit)]
        yield Section(text.title(group), blocks, folded=len(groups) > text.MAX_DETAILED_GROUPS)
    if len(groups) > MAX_DRAWN_GROUPS:
        yield Text(f"Only the first {MAX_DRAWN_GROUPS} groups are drawn.")


def _evidence(group: GroupFit, unit: str | None, more: Sequence[Block] = ()) -> list[Block]:
    figures = SampleFigures(group, unit)
    others = Section("Every model, in further figures", [*figures.diagnostic(), *more], folded=True)
    return [*figures.main(), *text.models(group, unit), others]

"""What the page of a comparison holds."""

from collections.abc import Iterator

from longpole._features.compare import text
from longpole._features.compare.figures import box_plot, changes
from longpole._features.compare.result import Comparison
from longpole._render.blocks import Block, Section
from longpole._render.page import Page

MAX_OPEN_PLOTS = 12
"""More are folded away, and drawn only when they are asked for."""


def page(comparison: Comparison) -> Page:
    sides = f"Before: {comparison.before}. After: {comparison.after}."
    answer = Section(text.headline(comparison), [text.legend(comparison)])
    blocks = [answer, *comparison_blocks(comparison)]
    return Page("Before and after", blocks, sides)


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield from text.failures(comparison)
    yield from text.environment(comparison)
    for subject, metrics in text.by_subject(comparison).items():
        figures = [box_plot(comparison, metric) for metric in metrics]
        if len(metrics) > 2:
            figures.insert(0, changes(comparison, metrics))
        blocks: list[Block] = [
            text.means_table(comparison, metrics),
            Section("Ranks, tails, and what could have been seen", [text.checks_table(metrics)], True),
        ]
        blocks += (
            [Section("Box plots", figures, True)] if len(comparison.metrics) > MAX_OPEN_PLOTS else figures
        )
        yield Section(text.title(subject), blocks)

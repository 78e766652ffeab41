"""What the page of a comparison holds."""

from collections.abc import Iterator

from longpole._features.compare import text as compare_text
from longpole._features.compare.figures import box_plot, changes
from longpole._features.compare.result import Comparison
from longpole._render.blocks import Block, Section
from longpole._render.page import Page

MAX_OPEN_PLOTS = 12
"""More are folded away, and drawn only when they are asked for."""


def comparison_page(comparison: Comparison) -> Page:
    sides = f"Before: {comparison.before}. After: {comparison.after}."
    answer = Section(compare_text.headline(comparison), [compare_text.legend(comparison)])
    blocks = [answer, *comparison_blocks(comparison)]
    return Page("Before and after", sides, blocks, comparison.warnings, {}, explains_models=False)


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield from compare_text.failures(comparison)
    yield from compare_text.environment(comparison)
    for subject, metrics in compare_text.by_subject(comparison).items():
        figures = [box_plot(comparison, metric) for metric in metrics]
        if len(metrics) > 2:
            figures.insert(0, changes(comparison, metrics))
        blocks: list[Block] = [
            compare_text.means_table(comparison, metrics),
            Section(
                "Ranks, tails, and what could have been seen", [compare_text.checks_table(metrics)], True
            ),
        ]
        blocks += (
            [Section("Box plots", figures, True)] if len(comparison.metrics) > MAX_OPEN_PLOTS else figures
        )
        yield Section(compare_text.title(subject), blocks)

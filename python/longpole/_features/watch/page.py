"""The page of ``watch --report``."""

from dataclasses import replace

from longpole._features.watch import text
from longpole._features.watch.figures import control_chart
from longpole._features.watch.result import Watch
from longpole._features.watch.series import Judgement, Series
from longpole._features.watch.target_map import target_map
from longpole._features.watch.wording import moment
from longpole._render.blocks import Block, Section, Text
from longpole._render.page import Page
from longpole._render.phrases import source_names

MOST_CHARTS = 48
MOST_UNFOLDED = 8
MOST_RUNS = 5000
MOST_ROWS = 200
_CHARTS = "Each series has a chart, and those that changed come first. The tables follow them."


def page(watch: Watch) -> Page:
    pairs = [(series, judgement) for judgement in watch.subjects for series in judgement.series]
    pairs.sort(key=lambda pair: _interest(pair[0]))
    charts = [
        _section(*pair, folded=place >= MOST_UNFOLDED) for place, pair in enumerate(pairs[:MOST_CHARTS])
    ]
    pressing = [Text(event.summary) for event in watch.events[: min(watch.regressions, text.SHOWN)]]
    blocks: list[Block] = [Section(text.title_of(watch), [*pressing, Text(_CHARTS)])]
    for judgement in watch.subjects:
        if figures := target_map(judgement, watch.events):
            blocks.append(Section(f"Targets of {judgement.subject}", [*figures]))
    blocks += charts
    if len(pairs) > MOST_CHARTS:
        blocks.append(Text(f"Only {MOST_CHARTS} series are drawn. longpole report writes a site with all."))
    blocks.append(Section("Events and latest runs", text.details(watch, MOST_ROWS)))
    title = f"Changes in {source_names(watch.sources)}"
    return Page(title, blocks)


def _interest(series: Series) -> tuple[bool, bool]:
    states = {change.state for change in (*series.changes, *series.tails)}
    return "open" not in states, not states


def _section(series: Series, judgement: Judgement, folded: bool) -> Section:
    chart = control_chart(series, judgement, slice(-MOST_RUNS, None))
    cut = f"The last {MOST_RUNS:,} runs" if judgement.runs > MOST_RUNS else "Every run"
    blocks: list[Block] = [replace(chart, title=cut)]
    if series.changes or series.tails:
        blocks.append(text.findings(series))
    for change in judgement.environment_changes[-text.SHOWN :]:
        title = f"Environment from {moment(change)}"
        blocks.append(Section(title, [text.differences(change.differences)], folded=True))
    return Section(chart.title, blocks, folded)

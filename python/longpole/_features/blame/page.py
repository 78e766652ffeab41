"""The page of ``blame``."""

from collections import Counter

from longpole._features.blame import text
from longpole._features.blame.result import Blame, HeatMap
from longpole._render.blocks import Figure, Section
from longpole._render.drawing import axis, ratio_map
from longpole._render.page import Page
from longpole._render.phrases import source_names

MAX_ROWS = 500
_STRETCHES = {"time": "time into the run", "order": "part of its own requests, which have no times"}


def page(blame: Blame) -> Page:
    found = Section(text.title(blame), [*text.findings(blame, MAX_ROWS), *heat_maps(blame)])
    blocks = [found, Section("Ranking", [text.ranking(blame, MAX_ROWS)])]
    return Page(f"Stragglers in {source_names(blame.sources)}", blocks)


def heat_maps(blame: Blame) -> list[Figure]:
    members = Counter(one.by for one in blame.ranking)
    return [_heat_map(heat, members) for heat in blame.heat_maps]


def _heat_map(heat: HeatMap, members: Counter[str]) -> Figure:
    caption = "Each cell's median against that of all like requests."
    across = axis(_STRETCHES.get(heat.across, heat.across)) | {"type": "category"}
    if heat.across not in _STRETCHES:
        caption += f" A red row is a slow {heat.by}, a red column a slow {heat.across}."
        across["dtick"] = 1
    for factor, shown in ((heat.by, heat.rows), (heat.across, heat.columns)):
        if len(shown) < members[factor]:
            caption += f" These are the {len(shown)} worst of {members[factor]:,} {factor}s."
    drawn = ratio_map(heat.rows, heat.columns, heat.ratios, heat.by, across)
    return Figure(f"Each {heat.by} by {heat.across}", caption, *drawn)

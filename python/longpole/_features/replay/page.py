"""The page of ``replay``."""

from pathlib import Path

from longpole._features.replay import text
from longpole._features.replay.result import Replay
from longpole._features.show.page import bandwidth_over_time
from longpole._render.blocks import Block, Section
from longpole._render.page import Page


def page(replay: Replay) -> Page:
    blocks: list[Block] = text.summary(replay, sparklines=False)
    if replay.bandwidth and replay.seconds:
        curves = {"replayed ": replay.bandwidth, "traced ": replay.original.bandwidth}
        blocks.append(
            Section("Over time", [bandwidth_over_time(curves, max(replay.seconds, replay.original.seconds))])
        )
    return Page(f"Replay of {Path(replay.trace).name}", blocks)

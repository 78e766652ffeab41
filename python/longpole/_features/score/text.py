"""A score in words and tables."""

from collections.abc import Iterator

from longpole._base.units import format_value
from longpole._features.score.run import GroupScore, Score
from longpole._models.groups import describe
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text

SHOWN = 10


def summary(score: Score) -> list[Block]:
    return [Section(title(group), list(details(score, group))) for group in score.groups]


def title(group: GroupScore) -> str:
    return ": ".join(filter(None, [describe(group.key), f"{group.n:,} samples, {group.verdict}"]))


def details(score: Score, group: GroupScore) -> Iterator[Block]:
    if group.failed:
        yield Text(f"{group.failed:,} failed or timed out.")
    if group.failed == group.n:
        return
    yield Text(
        f"{group.unlikely:,} took longer than {format_value(group.threshold, score.unit)}, which the model "
        f"expects of {phrases.percent(score.level)}, or {group.expected:.3g} of these."
    )
    yield Text(f"{phrases.percent(float((group.chances < 0.5).mean()))} took longer than the model's median.")
    if group.slowest:
        rows = [
            [f"{slow.index:,}", format_value(slow.value, score.unit), f"{slow.chance:.2g}"]
            for slow in group.slowest[:SHOWN]
        ]
        yield Table([["index", "time", "chance of one as slow"], *rows], ">>>")

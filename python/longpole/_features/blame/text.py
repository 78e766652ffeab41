"""Suspects in words and tables."""

from collections import Counter
from collections.abc import Iterator, Sequence

from longpole._base.units import format_number, format_value
from longpole._base.wording import counted, printable, quantile_name
from longpole._features.blame.comparison import STATISTICS
from longpole._features.blame.result import Blame, Gain, HeatMap, RankedMember
from longpole._features.blame.site_names import name_of, notes_of
from longpole._models.groups import describe
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text

SHOWN = 10
MAP_COLUMNS = 32
_STATISTICS = {name: quantile_name(str(level)) for name, level in STATISTICS.items()}
_SHADES = ((3.0, "█"), (2.0, "▓"), (1.5, "▒"), (1.25, "░"), (0.0, "·"))


def summary(blame: Blame) -> list[Block]:
    return [
        Section(
            title(blame),
            [
                *findings(blame),
                ranking(blame, SHOWN),
                *(_heat_map(heat, blame) for heat in blame.heat_maps[:1]),
            ],
        )
    ]


def title(blame: Blame) -> str:
    counts = " and ".join(
        f"{count:,} {by}s" for by, count in Counter(one.by for one in blame.ranking).items()
    )
    found = len(blame.suspects)
    return blame.gate.headline(
        f"{found or 'No'} suspect{'s' * (found > 1)} among {counts}, from {blame.n:,} samples"
    )


def findings(blame: Blame, most: int = SHOWN) -> Iterator[Block]:
    if blame.gate.outcome == "passed":
        yield Text(
            f"None is {blame.min_slowdown:g} times slower than its peers beyond chance (the risk of a false "
            f"accusation is held to {phrases.percent(blame.alpha)})."
        )
    for server in blame.servers:
        yield Text(f"Every target that was measured on the server {printable(server)} is a suspect.")
    yield from (Text(_suspect(suspect, blame.min_slowdown)) for suspect in blame.suspects[:most])
    yield from map(Text, notes_of(blame.suspects[:most]))
    yield from (Text(_gain(gain, blame.unit)) for gain in blame.gains)


def _suspect(suspect: RankedMember, least: float) -> str:
    failures = (
        f"{suspect.failed:,} of {counted(suspect.n, 'request')} of {name_of(suspect)} failed or timed out."
    )
    if suspect.statistic == "failures":
        return failures
    ratio = f"{format_number(suspect.slowdown)} times the others' ({phrases.interval(suspect.interval)})"
    text = f"The {_STATISTICS[suspect.statistic]} of {name_of(suspect)} is {ratio}."
    worst = max(suspect.ratios, key=suspect.ratios.__getitem__)
    if suspect.ratios[worst] > 2 * suspect.slowdown:
        text += f" Its {_STATISTICS[worst]} is {format_number(suspect.ratios[worst])} times theirs."
    text += " Its median is fine." * (suspect.ratios.get("median", least) < least)
    return f"{text} {failures}" if suspect.failed else text


def _gain(gain: Gain, unit: str | None) -> str:
    def change(level: str) -> str:
        now, without = gain.now[level].value, gain.without_suspects[level].value
        times = f"{format_value(without, unit)} instead of {format_value(now, unit)}"
        return (
            f"{format_number(now / without)} times faster ({times})"
            if now > 1.02 * without > 0
            else "no faster"
        )

    kind = f" ({describe(gain.key)})" if gain.key else ""
    return (
        f"Without the suspect {gain.by}s, the slowest of {gain.slowest_of:,}{kind} would be {change('0.5')} "
        f"in the median, and {change('0.99')} at the 99th percentile."
    )


def ranking(blame: Blame, most: int) -> Table:
    rows = [["against the others", "samples", *_STATISTICS, "p", ""]]
    for one in blame.ranking[:most]:
        ratios = (f"{one.ratios[name]:,.2f}×" if name in one.ratios else "-" for name in _STATISTICS)
        p_value = f"{one.p_value:.2g}" if one.p_value > 1e-9 else "<1e-9"
        rows.append([name_of(one), f"{one.n:,}", *ratios, p_value, _remark(one)])
    return Table(rows, "<>>>>>><").of(len(blame.ranking))


def _remark(one: RankedMember) -> str:
    return ", ".join(
        filter(None, [one.verdict * (one.verdict != "alike"), f"{one.failed:,} failed" * bool(one.failed)])
    )


def _heat_map(heat: HeatMap, blame: Blame) -> Table:
    def shade(ratio: float) -> str:
        return next((shade for least, shade in _SHADES if ratio >= least), " ")

    def worst(by: str, names: Sequence[str], most: int) -> list[int]:
        chosen = [printable(one.name) for one in blame.ranking if one.by == by][:most] or names
        return [index for index, name in enumerate(names) if name in chosen]

    columns = worst(heat.across, heat.columns, MAP_COLUMNS)
    ends = (
        ""
        if heat.across in ("time", "order")
        else f" {heat.columns[columns[0]]} to {heat.columns[columns[-1]]}"
    )
    rows = [
        [heat.rows[row], "".join(shade(ratio) * 2 for ratio in heat.ratios[row, columns])]
        for row in worst(heat.by, heat.rows, SHOWN)
    ]
    legend = ", ".join(f"{shade} {least:g}×" for least, shade in reversed(_SHADES[:-1]))
    return Table([[heat.by, f"{heat.across}{ends} →  (· typical, {legend})"], *rows], "<<")

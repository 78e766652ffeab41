"""A forecast in words and tables."""

from collections.abc import Iterator

from longpole._base.folders import what_moves
from longpole._base.results import clearly_below
from longpole._base.units import format_number, format_value
from longpole._base.wording import counted, quantile_name
from longpole._features.forecast.result import Forecast, SystemForecast, WhatIf
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text


def summary(forecast: Forecast) -> list[Block]:
    blocks: list[Block] = [
        Section(
            f"Running time on {system.name}{_suppositions(forecast.what_if, system)}",
            list(_details(forecast, system)),
        )
        for system in forecast.systems
    ]
    if len(forecast.systems) > 1:
        blocks.append(Section("Compared", list(_comparison(forecast))))
    blocks += [Text(what_moves(forecast.folders))] * bool(forecast.folders)
    traced = format_value(forecast.traced_seconds, "s")
    basis = (
        f"From {forecast.runs:,} simulated runs. The traced run took {traced}. "
        "The percentiles include the forecast's own error, so real runs may lie closer together."
    )
    return [*blocks, Text(basis)]


def _suppositions(what_if: WhatIf, system: SystemForecast) -> str:
    phrased = [
        f"{what_if.ranks:,} ranks" if what_if.ranks else "",
        "no tail" * what_if.no_tail,
        f"{', '.join(system.mended)} mended" * bool(system.mended),
        f"computation × {what_if.compute_scale:g}" * (what_if.compute_scale != 1),
        f"congestion × {what_if.congestion:g}" * (what_if.congestion != 1),
    ]
    return f", with {', '.join(filter(None, phrased))}" * any(phrased)


def _details(forecast: Forecast, system: SystemForecast) -> Iterator[Block]:
    rows = [
        [
            quantile_name(level),
            _time(system, level),
            "not known: it lies beyond the samples"
            if level in system.at_least
            else phrases.interval(quantile, "s"),
        ]
        for level, quantile in system.quantiles.items()
    ]
    yield Table([["", "time", "95% interval"], *rows], "<><")
    median, lost = system.quantiles["0.5"].value, system.lost_to_stragglers
    if plain := system.without_what_if:
        change = f"{round(100 * (median / plain.value - 1)):+,}%"
        yield Text(
            f"As traced and measured, the median is {phrases.with_interval(plain, 's')}: this is {change}."
        )
    if system.miss_chance and forecast.deadline is not None:
        chance = phrases.percent_with_interval(system.miss_chance)
        yield Text(f"The chance of running longer than {format_value(forecast.deadline, 's')} is {chance}.")
    if waiting := system.waiting_for_data:
        yield Text(f"The job's loop waits for data {phrases.percent_with_interval(waiting)} of its time.")
    if lost.high == 0 and not forecast.what_if.no_tail:
        yield Text("Stragglers cost nothing.")
    elif not forecast.what_if.no_tail:
        share = phrases.percent(lost.value / median)
        yield Text(f"Stragglers cost {phrases.with_interval(lost, 's')}, or {share} of the median.")
    from_means = format_value(system.from_means, "s")
    yield Text(f"{_contention(system)} Mean response times alone would give {from_means}.")


def _time(system: SystemForecast, level: str) -> str:
    return "over " * (level in system.at_least) + format_value(system.quantiles[level].value, "s")


def _contention(system: SystemForecast) -> str:
    if system.rate_limited:
        return "The samples stall at regular intervals, as under a limit on the rate."
    if system.servers:
        return f"Requests queue as if for {counted(system.servers, 'server')}."
    return "Requests for storage are taken not to slow each other."


def _comparison(forecast: Forecast) -> Iterator[Block]:
    rows = [["storage", "median", "99th percentile", "median against the first"]]
    for system in forecast.systems:
        times = (_time(system, level) for level in ("0.5", "0.99"))
        ratio = system.ratio
        against = f"{format_number(ratio.value)}× ({phrases.ends(ratio, format_number)})" if ratio else "-"
        rows.append([system.name, *times, against])
    yield Table(rows, "<>><")
    best, second, *_ = sorted(forecast.systems, key=lambda system: system.quantiles["0.5"].value)
    if clearly_below(best.quantiles["0.5"], second.quantiles["0.5"]):
        yield Text(f"The job is quickest on {best.name}.")
    else:
        yield Text(f"{best.name} has the lowest median, but its interval overlaps that of {second.name}.")

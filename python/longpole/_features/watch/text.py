"""Events and series in words and tables."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import isfinite

from longpole._base.units import format_metric
from longpole._base.wording import counted, printable
from longpole._features.watch.result import Event, Member, Watch
from longpole._features.watch.series import Change, Difference, Extreme, Judgement, Series
from longpole._features.watch.wording import accept_command, moment, percent, percent_with_interval, remarks
from longpole._render.blocks import Block, Section, Table, Text

SHOWN = 10
_WIDEST_VALUE = 60
_HEADINGS = {
    "open": "Open regression",
    "accepted": "Accepted regression",
    "recovered": "Recovered",
    "unconfirmed": "Unconfirmed",
}


def summary(watch: Watch) -> list[Block]:
    return [Section(title_of(watch), details(watch, SHOWN))]


def details(watch: Watch, most: int) -> list[Block]:
    """All that is open, and the newest of the rest."""
    confirmed = [event for event in watch.events if event.state != "unconfirmed"]
    shown = confirmed[: max(most, watch.regressions)]
    blocks = [*events(shown, most), *_more(len(confirmed) - len(shown), "earlier event")]
    if doubtful := [event.members[0] for event in watch.events if event.state == "unconfirmed"]:
        title = f"{counted(len(doubtful), 'event')} that chance could explain"
        blocks.append(Section(title, [_members(doubtful, most)]))
    if nodes := [Text(slow_node(judgement)) for judgement in watch.subjects if judgement.slow_node]:
        blocks.append(Section("Slow nodes", [*nodes[:most], *_more(len(nodes[most:]), "other")]))
    blocks += [*_extremes(watch.series, most), *_latest(watch.series, most)]
    if watch.regressions and watch.events[0].run:
        # As a table, so that the command stays on one line.
        blocks.append(
            Table([["If it is the new normal:"], [accept_command(watch.events[0], watch.sources[0])]], "<")
        )
    return blocks


def title_of(watch: Watch) -> str:
    found = counted(watch.regressions, "open regression") if watch.regressions else "No open regression"
    runs = sum(judgement.runs for judgement in watch.subjects)
    return watch.gate.headline(f"{found} in {len(watch.series):,} series, from {counted(runs, 'run')}")


def events(some: Sequence[Event], most: int = SHOWN) -> list[Block]:
    return [Section(_heading(event), list(_details(event, most))) for event in some]


def _heading(event: Event) -> str:
    other = {"better": "Improvement", "worse": "Small worsening", "changed": "Change"}[event.verdict]
    return _HEADINGS.get(event.state, other) + f" {event.id}" * bool(event.run)


def _details(event: Event, most: int) -> Iterator[Block]:
    yield from map(Text, (event.summary, *remarks(event)))
    if len(event.members) > 1:
        yield _members(event.members, most)
    if event.environment:
        yield differences(event.environment)
    if event.node:
        yield Text(f"The bad runs have {printable(event.node)} in common.")


def _members(members: Sequence[Member], most: int) -> Table:
    rows = [["series", "since", "kind", "change", "", "state"]]
    for one in members[:most]:
        size = (
            percent_with_interval(one.interval)
            if one.interval
            else percent(one.change_percent)
            if one.target
            else ""
        )
        name = printable(f"{one.name or 'runs'} of {one.subject}")
        rows.append([name, moment(one), one.kind, size, one.verdict, one.state])
    return Table(rows, "<<<><<").of(len(members))


def differences(items: Sequence[Difference]) -> Table:
    def shown(value: str | None) -> str:
        return "(absent)" if value is None else printable(value)

    rows = [[printable(one.name), *_where_they_differ(shown(one.before), shown(one.after))] for one in items]
    return Table([["environment", "before", "after"], *rows], "<<<")


def _where_they_differ(*values: str) -> list[str]:
    """Long values, such as mount options, from just before their first difference."""
    if max(map(len, values)) <= _WIDEST_VALUE:
        return list(values)
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*values, strict=False))
    start = max(len(list(alike)) - 15, 0)
    end = start + _WIDEST_VALUE
    return ["…" * bool(start) + value[start:end] + "…" * (len(value) > end) for value in values]


def findings(series: Series) -> Table:
    def row(change: Change) -> list[str]:
        levels = (format_metric(value, series.unit) for value in (change.before, change.after))
        size = percent_with_interval(change.interval) if change.interval else percent(None)
        return [moment(change), change.kind, *levels, size, change.verdict, change.state]

    changes = sorted((*series.changes, *series.tails), key=lambda change: change.index)
    return Table([["since", "kind", "before", "after", "change", "", "state"], *map(row, changes)], "<<>>><<")


def slow_node(judgement: Judgement) -> str:
    node = judgement.slow_node
    assert node
    return printable(
        f"Look at {node.name}: {node.slow_runs:,} of its {node.runs:,} runs of {judgement.subject} were "
        f"slow, and {node.other_slow_runs:,} of the {node.other_runs:,} without it."
    )


def name_of(series: Series) -> str:
    return printable(f"{series.name} of {series.subject}")


def _extremes(series: Sequence[Series], most: int) -> Iterator[Block]:
    def age(item: tuple[Series, Extreme]) -> float:
        return -(item[1].time.timestamp() if item[1].time else item[1].index)

    if found := sorted(((one, extreme) for one in series for extreme in one.extremes), key=age):
        rows = [["series", "when", "value", "against usual"]]
        rows += [
            [name_of(one), moment(run), format_metric(run.value, one.unit), percent(run.change_percent)]
            for one, run in found[: most // 2]
        ]
        yield Section("Single extreme runs, newest first", [Table(rows, "<<>>").of(len(found))])


def _latest(series: Sequence[Series], most: int) -> Iterator[Block]:
    """Of many series, only those whose latest run is amiss."""
    amiss = [one for one in series if one.latest in ("under_performing", "out_of_control", "failed")]
    chosen = series if len(series) <= most else amiss
    subjects = {one.subject for one in chosen}
    rows = [["series", "runs", "latest", "control region", ""]]
    for one in chosen[:most]:
        value = format_metric(one.values[-1], one.unit) if isfinite(one.values[-1]) else "-"
        name = name_of(one) if len(subjects) > 1 else printable(one.name)
        rows.append([name, f"{one.n:,}", value, _latest_region(one), state_name(one.latest)])
    if chosen:
        title = "Latest runs" if chosen is series else "Latest runs that are amiss"
        title += printable(f": {chosen[0].subject}") * (len(subjects) == 1)
        yield Section(title, [Table(rows, "<>>><").of(len(chosen))])


def _latest_region(series: Series) -> str:
    if not series.regions or (region := series.regions[-1]).last != len(series.values) - 1:
        return "-"
    low, high = (format_metric(end, series.unit) for end in (region.low, region.high))
    return f"up to {high}" if region.low < 0 and not (series.values < 0).any() else f"{low} to {high}"


def state_name(state: str) -> str:
    return state.replace("_performing", "-performing").replace("_", " ")


def _more(count: int, noun: str) -> list[Block]:
    return [Text(f"--json and --report have {counted(count, noun)} too.")] if count else []

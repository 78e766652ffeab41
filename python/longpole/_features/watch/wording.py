"""An event in one sentence, which alerts, the terminal and the dashboard share."""

import shlex
from collections.abc import Sequence
from pathlib import PurePath

from longpole._base.files import StrPath
from longpole._base.results import Estimate
from longpole._base.times import format_moment
from longpole._base.units import format_metric
from longpole._base.wording import counted, listing, printable
from longpole._features.blame.site_names import grouped_names, notes_of
from longpole._features.watch.result import Event, Member
from longpole._features.watch.series import AtRun, Change, Failures, Finding
from longpole._render.phrases import with_interval

_MOST_NOTES = 8


def sentence(finding: Finding, unit: str | None, members: Sequence[Member]) -> str:
    """``finding`` is that of the first of the ``members``."""
    lead, *others = members
    if isinstance(finding, Change):
        text = movement(finding, f"{lead.metric} of {lead.subject}", unit)
    else:
        assert isinstance(finding, Failures)
        text = f"{counted(finding.count, 'run')} of {lead.subject} failed, the first {when(finding)}"
        text = f"The file system hung: {text}" if finding.hung else text
    if others:
        elsewhere = sum(other.subject != lead.subject for other in others)
        what = f"{len(others):,} more series"
        text += f", along with {what}" + f" ({elsewhere:,} of other kernels or places)" * bool(elsewhere)
    if finding.recovered:
        text += f"; it recovered {when(finding.recovered)}"
    if isinstance(finding, Change) and finding.now is not None:
        text += f"; it is now {format_metric(finding.now, unit)}, {percent(finding.now_percent)}"
    return printable(f"{text}.")


def accept_command(event: Event, store: StrPath) -> str:
    return printable(f"longpole watch --store {shlex.quote(str(store))} --accept {event.id}")


def about_targets(event: Event) -> str:
    """The names, the onset and the cost come first, since a subject line may be cut."""
    first, suspects = event.slow_targets[0], event.suspects
    names = grouped_names(suspects, event.servers) or [f"target {one.target}" for one in event.slow_targets]
    sizes = [one.slowdown for one in suspects] or [one.slowdown for one in event.slow_targets]
    times = " to ".join(dict.fromkeys(f"{size:.1f}" for size in (min(sizes), max(sizes))))
    slower = f"{times} times slower than {'its' if len(names) == 1 else 'their'} peers"
    slower += " in the tail" * (bool(suspects) and all(one.statistic != "median" for one in suspects))
    if first.recovered:
        ending = "no longer probed" if first.withdrawn else "recovered"
        text = f"{'was' if len(names) == 1 else 'were'} {slower} from {moment(first)}"
        text += f"; {ending} {when(first.recovered)}"
    else:
        text = f"{'has' if len(names) == 1 else 'have'} been {slower} since {moment(first)}"
    if cost := event.cost:
        job = (
            f"the job of {PurePath(cost.trace).name}"
            if cost.trace
            else f"the slowest of {cost.slowest_of:,} requests"
        )
        text += f"; {job} takes {cost.ratio:.1f} times as long"
    return printable(f"{listing(names, 3)} {text}. Seen by {event.members[0].subject}.")


def remarks(event: Event) -> list[str]:
    """What else is known of its suspects and their cost."""
    lines = notes_of(event.suspects[:_MOST_NOTES])
    if cost := event.cost:
        now, without = (with_interval(time, "s") for time in (cost.now, cost.without_suspects))
        job = "The job" if cost.trace else f"The slowest of {cost.slowest_of:,} ({cost.request})"
        lines += [f"{job} takes {now}, and would take {without} without the slow targets."]
        lines += [f"Note: {warning}" for warning in cost.warnings]
    return list(map(printable, lines))


def movement(change: Change, name: str, unit: str | None) -> str:
    moved = "rose" if change.after > change.before else "fell"
    size = f", {percent_with_interval(change.interval)}" if change.interval else ""
    levels = f"from {format_metric(change.before, unit)} to {format_metric(change.after, unit)}"
    if change.until:
        return f"{name} drifted {levels} between {moment(change)} and {moment(change.until)}{size}"
    if change.kind == "tail":
        which = "1st" if change.quantile == 0.01 else f"{100 * change.quantile:.0f}th"
        return f"the tail of {name} grew {when(change)}: its {which} percentile {moved} {levels}{size}"
    return f"{name} {moved} {levels} {when(change)}{size}"


def moment(run: AtRun | Member) -> str:
    return format_moment(run.time) if run.time else f"run {run.index}"


def when(run: AtRun) -> str:
    return f"{'on' if run.time else 'at'} {moment(run)}"


def percent(value: float | None) -> str:
    if value is None:
        return "from zero"
    return (
        f"{value:+,.0f}%"
        if abs(value) >= 99.5
        else f"{value:+.1f}%"
        if abs(value) >= 0.1
        else f"{value:+.1g}%"
    )


def percent_with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"

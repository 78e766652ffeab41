"""An event in one sentence, which alerts, the terminal and the dashboard share."""

from collections.abc import Sequence

from longpole._base.results import Estimate
from longpole._base.times import format_moment
from longpole._base.units import format_metric
from longpole._base.wording import counted, printable
from longpole._features.watch.result import Member
from longpole._features.watch.series import AtRun, Change, Failures, Finding


def sentence(finding: Finding, unit: str | None, members: Sequence[Member]) -> str:
    """``finding`` is that of the first of the ``members``."""
    lead, *others = members
    if isinstance(finding, Change):
        text = _movement(finding, f"{lead.metric} of {lead.subject}", unit)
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
    return printable(f"{text}.")


def _movement(change: Change, name: str, unit: str | None) -> str:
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

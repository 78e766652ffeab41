"""A judgement for monitoring systems: Nagios's plugin output, and Prometheus's text format."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from longpole._base.gates import unread
from longpole._base.runs import Subject
from longpole._features.watch.result import Event, Watch
from longpole._features.watch.series import Judgement, Series
from longpole._features.watch.text import title_of
from longpole._features.watch.unknowns import SEEN

OK, WARNING, CRITICAL, UNKNOWN = range(4)
_STATUSES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
_MOST_LINES = 20
_GAUGES = {
    "cannot_tell": "1 if some runs are damaged, stale or too few, or it is too early to judge them.",
    "open_regressions": "Events that have neither recovered nor been accepted. NaN if it cannot tell.",
    "last_run_timestamp_seconds": "When the latest run began.",
    "last_run_failed": "1 if the latest run failed.",
    "failing": "1 while a spell of failed runs is open.",
    "regression": "1 while the series has an open regression.",
    "regression_ratio": "After over before, for the newest open regression of the series.",
    "target_slowdown": "A target's response time over its peers', in the latest run that probed it.",
    "target_suspect": "1 while a target has an open regression.",
    "suspect_slowdown": "The slowdown of each suspect of an open event, with the site's names for it.",
    "suspect_cost_ratio": "How many times as long a job takes because of an open event's suspects.",
    "under_performing": "1 if the latest run is on the worse side of its control region.",
    "value": "The value in the latest run.",
    "control_low": "The lower limit of the latest control region.",
    "control_high": "The upper limit of the latest control region.",
}
_Sample = tuple[str, Mapping[str, str], float]


def nagios(watch: Watch) -> tuple[int, str]:
    """The exit code and the output."""
    critical = [event.summary for event in watch.events if event.state == "open"]
    seen = [one.message for one in watch.gate.unknowns if one.code in SEEN]
    unseen = [one.message for one in watch.gate.unknowns if one.code not in SEEN]
    code = CRITICAL if critical else WARNING if seen else UNKNOWN if unseen else OK
    first, *others = [*critical, *seen, *unseen] or [title_of(watch)]
    headline = f"{title_of(watch)}: {first}" if critical else first
    counts = f"regressions={watch.regressions};;0;0 series={len(watch.series)};;;0"
    details = map(_one_line, others[: _MOST_LINES - 1])
    return code, "\n".join([f"{nagios_line(code, headline)} | {counts}", *details])


def nagios_line(code: int, text: str) -> str:
    return f"LONGPOLE {_STATUSES[code]} - {_one_line(text)}"


def _one_line(text: str) -> str:
    """A bar would begin the performance data."""
    return " ".join(text.replace("|", "¦").split())


def prometheus(watch: Watch | None) -> str:
    """None is for a judgement that could not be made at all."""
    blind: list[_Sample] = [("cannot_tell", {}, 1), ("open_regressions", {}, math.nan)]
    lines = {
        name: [f"# HELP longpole_{name} {text}", f"# TYPE longpole_{name} gauge"]
        for name, text in _GAUGES.items()
    }
    for name, labels, value in _samples(watch) if watch else blind:
        if math.isfinite(value) or name in ("open_regressions", "regression", "target_suspect"):
            pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items() if text)
            number = "NaN" if math.isnan(value) else repr(float(value))
            lines[name].append(f"longpole_{name}{'{' + pairs + '}' if pairs else ''} {number}")
    return "".join(f"{line}\n" for family in lines.values() for line in family)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _labels(subject: Subject) -> dict[str, str]:
    parameters = ",".join(f"{name}={value}" for name, value in sorted(subject.parameters.items()))
    return {name: str(value or "") for name, value in vars(subject).items()} | {"parameters": parameters}


def _samples(watch: Watch) -> Iterator[_Sample]:
    unknowns = watch.gate.unknowns
    yield "cannot_tell", {}, bool(unknowns)
    yield "open_regressions", {}, math.nan if watch.gate.outcome == "cannot_tell" else watch.regressions
    # Any series may have had runs in what could not be read.
    otherwise = math.nan if unread(unknowns) else 0
    for event in watch.events[: watch.regressions]:
        yield from _suspect_samples(event)
    for judgement in watch.subjects:
        labels = _labels(judgement.subject)
        yield "last_run_timestamp_seconds", labels, judgement.timeline.times[-1]
        yield "last_run_failed", labels, judgement.timeline.failed[-1]
        yield "failing", labels, any(spell.state == "open" for spell in judgement.failures)
        yield from _target_samples(judgement, labels, otherwise)
        for series in judgement.series:
            yield from _series_samples(
                series, labels | {"metric": series.name, "unit": series.unit or ""}, otherwise
            )


def _target_samples(judgement: Judgement, labels: Mapping[str, str], otherwise: float) -> Iterator[_Sample]:
    if not (recent := judgement.recent_targets):
        return
    slow = {one.target for one in judgement.slow_targets if one.state == "open"}
    for name, slowdowns in zip(recent.names, recent.slowdowns, strict=True):
        yield "target_slowdown", {**labels, "target": name}, slowdowns[np.isfinite(slowdowns)][-1]
        yield "target_suspect", {**labels, "target": name}, 1 if name in slow else otherwise


def _suspect_samples(event: Event) -> Iterator[_Sample]:
    labels = _labels(event.members[0].subject)
    for one in event.suspects:
        named = labels | {"target": one.name, "label": one.label or "", "server": one.server or ""}
        yield "suspect_slowdown", named, one.slowdown
        if event.cost:
            yield "suspect_cost_ratio", named, event.cost.ratio


def _series_samples(series: Series, labels: Mapping[str, str], otherwise: float) -> Iterator[_Sample]:
    changes = [change for change in (*series.changes, *series.tails) if change.state == "open"]
    newest = max(changes, key=lambda change: change.index, default=None)
    yield "regression", labels, 1 if newest else otherwise
    if newest and newest.before:
        yield "regression_ratio", labels, newest.after / newest.before
    yield "under_performing", labels, series.latest == "under_performing"
    yield "value", labels, series.values[-1]
    for region in series.regions[-1:]:
        yield "control_low", labels, region.low
        yield "control_high", labels, region.high

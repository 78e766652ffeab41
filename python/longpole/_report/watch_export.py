"""A judgement for monitoring systems: Nagios's plugin output, and Prometheus's text format."""

import math
from collections.abc import Iterator, Mapping

from longpole._base.runs import Subject
from longpole._history.watching.result import Watch
from longpole._history.watching.series import Series
from longpole._report.watch_text import name_of, title_of

OK, WARNING, CRITICAL, UNKNOWN = range(4)
_STATUSES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
_MOST_LINES = 20
_GAUGES = {
    "open_regressions": "Events that have neither recovered nor been accepted.",
    "last_run_timestamp_seconds": "When the latest run began.",
    "last_run_failed": "1 if the latest run failed.",
    "failing": "1 while a spell of failed runs is open.",
    "regression": "1 while the series has an open regression.",
    "regression_ratio": "After over before, for the newest open regression of the series.",
    "under_performing": "1 if the latest run is on the worse side of its control region.",
    "value": "The value in the latest run.",
    "control_low": "The lower limit of the latest control region.",
    "control_high": "The upper limit of the latest control region.",
}
_Sample = tuple[str, Mapping[str, str], float]


def nagios(watch: Watch) -> tuple[int, str]:
    """The exit code and the output."""
    critical = [event.summary for event in watch.events if event.state == "open"]
    warnings = list(_warnings(watch))
    if critical or warnings:
        code, headline = (
            (CRITICAL if critical else WARNING),
            f"{title_of(watch)}: {[*critical, *warnings][0]}",
        )
    elif not any(series.regions for series in watch.series):
        code, headline = UNKNOWN, "there are too few runs to judge."
    else:
        code, headline = OK, title_of(watch)
    counts = f"regressions={watch.regressions};;0;0 series={len(watch.series)};;;0"
    details = map(_one_line, [*critical, *warnings][1:_MOST_LINES])
    return code, "\n".join([f"{nagios_line(code, headline)} | {counts}", *details])


def nagios_line(code: int, text: str) -> str:
    return f"LONGPOLE {_STATUSES[code]} - {_one_line(text)}"


def _one_line(text: str) -> str:
    """A bar would begin the performance data."""
    return " ".join(text.replace("|", "¦").split())


def _warnings(watch: Watch) -> Iterator[str]:
    yield from (one.summary for one in watch.events if (one.kind, one.state) == ("failures", "unconfirmed"))
    for series in watch.series:
        last = series.extremes[-1:]
        if last and last[0].index == len(series._values) - 1 and last[0].verdict == "worse":
            yield f"the latest run is extreme in {name_of(series)}."
    yield from (str(one) for one in watch.warnings if one.code in ("damaged_file", "unknown_direction"))


def prometheus(watch: Watch) -> str:
    lines = {
        name: [f"# HELP longpole_{name} {text}", f"# TYPE longpole_{name} gauge"]
        for name, text in _GAUGES.items()
    }
    for name, labels, value in _samples(watch):
        if math.isfinite(value):
            pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items() if text)
            lines[name].append(f"longpole_{name}{'{' + pairs + '}' if pairs else ''} {float(value)!r}")
    return "".join(f"{line}\n" for family in lines.values() for line in family)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _labels(subject: Subject) -> dict[str, str]:
    parameters = ",".join(f"{name}={value}" for name, value in sorted(subject.parameters.items()))
    return {name: str(value or "") for name, value in vars(subject).items()} | {"parameters": parameters}


def _samples(watch: Watch) -> Iterator[_Sample]:
    yield "open_regressions", {}, watch.regressions
    for judgement in watch.subjects:
        labels = _labels(judgement.subject)
        yield "last_run_timestamp_seconds", labels, judgement._timeline.times[-1]
        yield "last_run_failed", labels, judgement._timeline.failed[-1]
        yield "failing", labels, any(spell.state == "open" for spell in judgement.failures)
        for series in judgement._series:
            yield from _series_samples(series, labels | {"metric": series.name, "unit": series.unit or ""})


def _series_samples(series: Series, labels: Mapping[str, str]) -> Iterator[_Sample]:
    changes = [change for change in (*series.changes, *series.tails) if change.state == "open"]
    newest = max(changes, key=lambda change: change.index, default=None)
    yield "regression", labels, bool(newest)
    if newest and newest.before:
        yield "regression_ratio", labels, newest.after / newest.before
    yield "under_performing", labels, series.latest == "under_performing"
    yield "value", labels, series._values[-1]
    for region in series.regions[-1:]:
        yield "control_low", labels, region.low
        yield "control_high", labels, region.high

"""Why "no open regression" may not mean that all is well."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

import numpy as np
from numpy.typing import NDArray

from longpole._base.gates import LARGE
from longpole._base.results import Caveat
from longpole._base.times import format_moment
from longpole._base.wording import listing, shorten, worded
from longpole._features.watch.decisions import RISK
from longpole._features.watch.detector import WORSE_SIDE, percent_change
from longpole._features.watch.options import Rules
from longpole._features.watch.series import FEWEST_RUNS, RUN_STATES, Judgement, Series
from longpole._features.watch.staleness import Staleness

_WAIT = "More runs will settle it."
_MESSAGES = {
    "latest_failed": ("a run of {} has just failed.", _WAIT),
    "latest_suspect": ("the latest run of {} is marked suspect.", "longpole runs show says why."),
    "latest_extreme": ("the latest run is extreme in {}.", _WAIT),
    "may_be_worse": ("{} looks worse, but it is too early to be sure.", _WAIT),
    "unknown_direction": (
        "{} changed, and which way is better is unknown.",
        "Say it with --better larger or --better smaller.",
    ),
}
SEEN = ("latest_failed", "latest_suspect", "latest_extreme", "may_be_worse")
"""These are signs of trouble in the runs. All other unknowns are gaps in what can be seen."""


def unknowns_of(subjects: Sequence[Judgement], staleness: Staleness, rules: Rules) -> Iterator[Caveat]:
    current = [whole for whole in subjects if staleness.is_current(whole)]
    stopped = {whole.subject: some for whole in subjects if (some := staleness.stopped(whole))}
    if subjects and not current:
        newest = max(staleness.last(whole.timeline.arrivals) for whole in subjects)
        advice = "Check that runs still arrive, or allow for the pause with --max-age."
        yield Caveat(
            "stale", f"the newest run is from {_date(newest)}, too long ago to speak for today.", advice
        )
    elif stopped:
        names = [
            f"{_name(some[0])} (since {_date(staleness.last(some[0].arrivals))})" for some in stopped.values()
        ]
        advice = "If that is on purpose, say --retire. To allow for a longer pause, give --max-age."
        yield Caveat("stale", f"no new value has come for {listing(names, 3)}.", advice)
    elif not any(series.n >= FEWEST_RUNS for whole in current for series in whole.series):
        yield Caveat("too_few_runs", f"there are too few runs to judge: a series needs {FEWEST_RUNS}.")

    yield from worded(_MESSAGES, _codes(current, rules))


def _codes(current: Sequence[Judgement], rules: Rules) -> Iterator[tuple[str, str]]:
    risk = risk_for_each(current)
    for whole in current:
        if any(spell.state == "unconfirmed" for spell in whole.failures):
            yield "latest_failed", shorten(str(whole.subject))
        if whole.latest_status == "suspect":
            yield "latest_suspect", shorten(str(whole.subject))
        for target in whole.slow_targets:
            if target.state == "unconfirmed":
                yield "may_be_worse", f"target {shorten(target.target)} of {shorten(str(whole.subject))}"
        yield from ((code, _name(one)) for one in whole.series if (code := doubt_about(one, rules, risk)))


def risk_for_each(subjects: Sequence[Judgement]) -> float:
    return RISK / max(sum(len(whole.series) for whole in subjects), 1)


def doubt_about(series: Series, rules: Rules, risk: float) -> str | None:
    """The code of what keeps a series with no open regression from passing."""
    changes = (*series.changes, *series.tails)
    if not series.n or any(change.state == "open" for change in changes):
        return None
    if any(
        c.verdict == "changed" and c.state == "noted" and rules.matters(c.change_percent) for c in changes
    ):
        return "unknown_direction"
    runs = np.flatnonzero(np.isfinite(series.values))
    if any(one.index == runs[-1] and one.verdict != "better" for one in series.extremes[-1:]):
        return "latest_extreme"
    levels = [(one.before, one.after) for one in series.changes[-1:] if one.state == "unconfirmed"]
    if 1 < series.n < FEWEST_RUNS:
        levels.append((float(np.median(series.values[runs[: series.n // 2]])), series.values[runs[-1]]))
    if any(_is_far_worse(series, *both) for both in levels) or _ends_in_a_streak(series, runs, rules, risk):
        return "may_be_worse"
    return None


def _is_far_worse(series: Series, before: float, after: float) -> bool:
    is_large = max(abs(before), abs(after)) > LARGE * min(abs(before), abs(after))
    return is_large and (after - before) * WORSE_SIDE[series.better] >= 0


def _ends_in_a_streak(series: Series, runs: NDArray[np.intp], rules: Rules, risk: float) -> bool:
    """Whether more of the last runs lie outside their region than the earlier runs can explain."""
    if series.latest not in ("under_performing", "out_of_control"):
        return False
    region, outside = series.regions[-1], series.state_codes[runs] == RUN_STATES.index(series.latest)
    accepted = [change.index for change in series.changes if change.state == "accepted"]
    streak = int(np.argmin(np.r_[outside[::-1], False]))
    if any(index >= runs[-streak] for index in accepted):
        return False
    rate = (outside.sum() - streak + 1) / (len(runs) - streak + 2)
    # The first run of a streak comes free: a slow spell often holds two.
    return rate ** (streak - 1) <= risk and rules.matters(percent_change(region.center, series.values[-1]))


def _name(series: Series) -> str:
    return f"{shorten(series.name)} of {shorten(str(series.subject))}"


def _date(seconds: float) -> str:
    return format_moment(datetime.fromtimestamp(seconds, timezone.utc))

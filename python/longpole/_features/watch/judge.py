"""Judging one subject by its own runs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from longpole._features.watch import regions
from longpole._features.watch.decisions import RISK, Decisions
from longpole._features.watch.detector import WORSE_SIDE, Shift, detect, percent_change
from longpole._features.watch.environment import coinciding, environment_changes
from longpole._features.watch.marks import span_of
from longpole._features.watch.nodes import Placement, slow_runs
from longpole._features.watch.options import Rules
from longpole._features.watch.series import (
    RUN_STATES,
    AtRun,
    Change,
    Extreme,
    Failures,
    Judgement,
    Kind,
    RecentTargets,
    Series,
    SlowNode,
    SlowTarget,
    State,
    Timeline,
    Verdict,
)
from longpole._features.watch.targets import is_withdrawn, spells_of
from longpole._store.history import Column, History

GOOD_RUNS = 2
"""This many in a row end a spell of failures."""
RUNS_SAMPLED = 3
"""A slow target's figures and cost come from the samples of so many runs."""
RECENT_RUNS = 336


def judge(history: History, rules: Rules, decisions: Decisions, subjects: int) -> Judgement:
    """The more ``subjects`` are watched, the clearer a change must be before it is confirmed."""
    return _Subject(history, rules, decisions, subjects).judgement()


class _Subject:
    def __init__(self, history: History, rules: Rules, decisions: Decisions, subjects: int) -> None:
        self.history, self.rules, self.decisions = history, rules, decisions
        self.risk = RISK / subjects / max(len(history.metrics), 1)
        statuses = np.array(history.statuses, dtype=str)
        self.timeline = Timeline(history.ids, history.times, statuses == "failed", statuses == "suspect")
        self.environment_changes = tuple(environment_changes(history.environments, self.timeline))
        self.placement = Placement(history.node_lists)

    def judgement(self) -> Judgement:
        judged = [_Metric(self, name, column).judged() for name, column in self.history.metrics.items()]
        nodes = [node for _, node in judged if node]
        return Judgement(
            subject=self.history.subject,
            runs=len(self.history.ids),
            latest_status=self.history.statuses[-1] if self.history.ids else None,
            failures=tuple(self._failures()),
            environment_changes=self.environment_changes,
            slow_node=min(nodes, key=lambda node: node.p_value, default=None),
            slow_targets=tuple(self._slow_targets()),
            recent_targets=self._recent_targets(),
            series=tuple(series for series, _ in judged),
            timeline=self.timeline,
        )

    def onset(self, index: int, earliest: int, latest: int) -> dict[str, Any]:
        environment = coinciding(self.environment_changes, earliest, latest)
        return {**vars(self.timeline.at(index)), "earliest": earliest, "latest": latest} | {
            "environment": environment
        }

    def _slow_targets(self) -> Iterator[SlowTarget]:
        targets, at = self.history.targets, self.timeline.at
        probed = np.unique(np.concatenate([np.zeros(0, np.intp), *(one.runs for one in targets.values())]))
        for name, visits in targets.items():
            runs = visits.runs.tolist()
            for spell in spells_of(visits, len(targets)):
                withdrawn = spell.healthy_from is None and is_withdrawn(visits, probed)
                if withdrawn and not spell.confirmed:
                    continue
                first = spell.slow[0]
                end = runs[-1] + 1 if withdrawn else spell.healthy_from and runs[spell.healthy_from]
                found = SlowTarget(
                    **self.onset(runs[first], runs[first - 1] + 1 if first else 0, runs[first]),
                    kind="target",
                    verdict="worse",
                    state="recovered" if end else "open" if spell.confirmed else "unconfirmed",
                    recovered=at(end) if end else None,
                    node=None,
                    target=name,
                    slowdown=spell.slowdown,
                    withdrawn=withdrawn,
                    last_runs=tuple(self.history.ids[runs[visit]] for visit in spell.slow[-RUNS_SAMPLED:]),
                )
                span = span_of(found, self.history.subject, self.timeline)
                yield (
                    replace(found, state="accepted")
                    if not end and self.decisions.accepts(span, True)
                    else found
                )

    def _recent_targets(self) -> RecentTargets | None:
        count = min(len(self.history.ids), RECENT_RUNS)
        first = len(self.history.ids) - count
        targets = {name: one for name, one in self.history.targets.items() if one.runs[-1] >= first}
        names = sorted(targets, key=lambda name: (len(name), name))
        slowdowns = np.full((len(names), count), np.nan)
        for row, visits in zip(slowdowns, map(targets.__getitem__, names), strict=True):
            row[visits.runs[visits.runs >= first] - first] = visits.slowdowns[visits.runs >= first]
        return RecentTargets(tuple(names), slowdowns) if names else None

    def _failures(self) -> Iterator[Failures]:
        failed, at = self.timeline.failed, self.timeline.at
        runs = np.flatnonzero(failed)
        if not len(runs):
            return
        node = self.placement.common_node(failed, np.ones_like(failed), 1)
        for spell in np.split(runs, np.flatnonzero(np.diff(runs) > GOOD_RUNS) + 1):
            first, last = int(spell[0]), int(spell[-1])
            over = last + GOOD_RUNS < len(failed)
            hung = any(self.history.hung[first : last + 1])
            failures = Failures(
                **self.onset(first, first, first),
                kind="failures",
                verdict="worse",
                state="recovered" if over else "open" if len(spell) > 1 or hung else "unconfirmed",
                recovered=at(last + 1) if over else None,
                node=self.placement.shared(node, failed, first, last + 1),
                count=len(spell),
                last=at(last),
                hung=hung,
            )
            accepted = not over and self.decisions.accepts(
                span_of(failures, self.history.subject, self.timeline)
            )
            yield replace(failures, state="accepted") if accepted else failures


class _Metric:
    def __init__(self, subject: _Subject, name: str, column: Column) -> None:
        self.subject, self.name, self.unit = subject, name, column.unit
        self.rules, self.timeline = subject.rules, subject.timeline
        self.better = column.better or subject.rules.better
        self.values = np.where(self.timeline.failed, np.nan, column.values)
        self.counted = np.isfinite(self.values)
        self.runs = np.flatnonzero(self.counted)

    def judged(self) -> tuple[Series, SlowNode | None]:
        found = detect(self.values[self.runs], self.better)
        changes = [
            self._level(shift, found.changes[place + 1 :]) for place, shift in enumerate(found.changes)
        ]
        tails = [self._change(tail.shift, "tail", tail.ended, tail.quantile) for tail in found.tails]
        extremes = [self._extreme(outlier.index, outlier.expected) for outlier in found.extremes]

        rule = self.rules.rule
        automatic = regions.automatic_references(changes, len(self.values))
        user = regions.user_references(self.subject.decisions.periods_of(self.name), self.timeline.times)
        references = [regions.Reference(0, None)] if rule == "xdmod" else list(automatic)
        bands = regions.regions_of(self.values, references, list(user), rule)
        states = regions.states_of(self.values, self.timeline.failed, bands, self.better)

        node, placement = None, self.subject.placement
        if placement.varies and self.better:
            slow = slow_runs(self.values, bands, WORSE_SIDE[self.better], self.rules.min_change)
            node = placement.common_node(slow, self.counted, len(self.subject.history.metrics))
            for findings in (changes, tails):
                for place, one in enumerate(findings):
                    stop = one.recovered.index if one.recovered else len(slow)
                    if one.verdict == "worse":
                        findings[place] = replace(one, node=placement.shared(node, slow, one.index, stop))

        counts = np.bincount(states, minlength=len(RUN_STATES)).tolist()
        series = Series(
            name=self.name,
            subject=self.subject.history.subject,
            unit=self.unit,
            better=self.better,
            n=len(self.runs),
            latest=RUN_STATES[states[-1]],
            counts=dict(zip(RUN_STATES, counts, strict=True)),
            regions=tuple(bands),
            changes=tuple(changes),
            tails=tuple(tails),
            extremes=tuple(one for one in extremes if self.rules.matters(one.change_percent)),
            timeline=self.timeline,
            values=self.values,
            state_codes=states,
        )
        return series, node

    def _at(self, position: int | None) -> AtRun | None:
        return None if position is None else self.timeline.at(int(self.runs[position]))

    def _verdict(self, before: float, after: float) -> Verdict:
        if not self.better:
            return "changed"
        return "worse" if (after - before) * WORSE_SIDE[self.better] > 0 else "better"

    def _level(self, shift: Shift, later: list[Shift]) -> Change:
        undone = next((other.until or other.index for other in later if shift.is_undone_by(other)), None)
        change = self._change(shift, "step" if shift.until is None else "drift", undone, 0.5)
        return replace(change, now=later[-1].after) if later and change.state == "open" else change

    def _change(self, shift: Shift, kind: Kind, ended: int | None, quantile: float) -> Change:
        verdict = self._verdict(shift.before, shift.after)
        # It may have begun in a run that failed, or that lacks this metric.
        earliest = int(self.runs[shift.earliest - 1]) + 1 if shift.earliest else int(self.runs[0])
        change = Change(
            **self.subject.onset(int(self.runs[shift.index]), earliest, int(self.runs[shift.latest])),
            kind=kind,
            verdict=verdict,
            state="noted",
            recovered=self._at(ended) if verdict == "worse" else None,
            node=None,
            quantile=quantile,
            before=shift.before,
            after=shift.after,
            change_percent=shift.percent,
            interval=shift.interval,
            until=self._at(shift.until),
            p_value=shift.p_value,
        )
        return replace(change, state=self._state(change))

    def _state(self, change: Change) -> State:
        regression = change.verdict == "worse" and self.rules.matters(change.change_percent)
        span = span_of(change, self.subject.history.subject, self.timeline)
        if (regression or change.verdict == "changed") and self.subject.decisions.accepts(
            span, change.kind == "drift"
        ):
            return "accepted"
        if change.p_value > self.subject.risk or _may_be_nothing(change):
            return "unconfirmed"
        return "noted" if not regression else "recovered" if change.recovered else "open"

    def _extreme(self, position: int, expected: float) -> Extreme:
        index = int(self.runs[position])
        value = float(self.values[index])
        return Extreme(
            **vars(self.timeline.at(index)),
            value=value,
            change_percent=percent_change(expected, value),
            verdict=self._verdict(expected, value),
        )


def _may_be_nothing(change: Change) -> bool:
    """Whether its interval holds zero. A tail's says little: its evidence is the rate of bad runs."""
    size = change.interval
    return bool(change.kind != "tail" and size and (size.low or 0) <= 0 <= (size.high or 0))

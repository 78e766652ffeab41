"""The targets that were not changed, as a control: a load that slows all alike then cancels out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.runs import Subject
from longpole._base.samples import Floats
from longpole._base.wording import listing
from longpole._features.blame import strata
from longpole._features.blame.scores import by_target, past_the_cache
from longpole._features.compare.measurements import SAMPLED, Evidence, Measurement, tally_of
from longpole._inputs import Data, read_samples
from longpole._store.history import Column, History, Visits

METRIC = "time against the unchanged targets"


def controlled(histories: Sequence[History], changed: Sequence[str]) -> list[History]:
    """Those that have both kinds of target, with one metric: the ratio of their times in each run."""
    _require(changed, [name for history in histories for name in history.targets])
    found = []
    for history in histories:
        own, others = (
            _typical([one for name, one in history.targets.items() if (name in changed) == side], history)
            for side in (True, False)
        )
        if np.isfinite(own / others).any():
            found.append(replace(history, metrics={METRIC: Column(None, "smaller", own / others)}))
    return found


def _typical(targets: Sequence[Visits], history: History) -> Floats:
    runs = np.concatenate([np.zeros(0, np.intp), *(one.runs for one in targets)])
    times = np.concatenate([[], *(one.relative_times for one in targets)])
    return strata.medians(times, runs, len(history.ids))


def controlled_samples(data: Data, changed: Sequence[str], options: ReadOptions) -> Evidence:
    """One ratio for each kind of request in each short stretch of time."""
    samples = read_samples(data, labels=["target"], unit=options.unit, decimal=options.decimal)
    grouped = by_target(past_the_cache(samples))
    _require(changed, grouped.names if grouped else ())
    assert grouped
    cells = strata.combined([grouped.strata, strata.stretches(grouped.members)], len(grouped.values))
    is_changed = np.isin(grouped.names, changed)[grouped.members]
    own, others = (
        strata.medians(grouped.values[side], cells[side], int(cells.max()) + 1)
        for side in (is_changed, ~is_changed)
    )
    ratios = own / np.where(others > 0, others, np.nan)
    if not len(ratios := ratios[np.isfinite(ratios)]):
        raise InputError("the changed targets and the others were not measured side by side.")
    subject = Subject(SAMPLED)
    return Evidence(
        listing(samples.sources, 3) or "the data",
        [Measurement(subject, METRIC, ratios, None, "smaller")],
        sources=samples.sources,
        warnings=samples.warnings,
        tallies=[tally_of(subject, "request", np.zeros(len(samples.values), bool))],
    )


def _require(changed: Sequence[str], known: Sequence[str]) -> None:
    if missing := [name for name in changed if name not in known]:
        there = (
            f"There are: {listing(list(dict.fromkeys(known)))}." if known else "Probe several with --target."
        )
        raise InputError(f'no target "{missing[0]}" was measured beside others. {there}')
    if set(known) <= set(changed):
        raise InputError("every target is a --changed-target, so none is left as the control.")

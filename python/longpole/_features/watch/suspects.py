"""Who an event's slow targets are and what they cost, from the samples of their last runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from longpole._base.errors import LongpoleError
from longpole._base.results import Caveat
from longpole._base.runs import COST_QUESTION, CostQuestion
from longpole._base.samples import Samples, partition
from longpole._features.blame.gain import gain
from longpole._features.blame.requests import only
from longpole._features.blame.result import RankedMember
from longpole._features.blame.scores import by_target, past_the_cache, ranked_targets
from longpole._features.blame.site_names import slow_servers, with_site_names
from longpole._features.runs.run import Runs
from longpole._features.watch.result import Cost, Event
from longpole._features.watch.wording import about_targets
from longpole._inputs import read_samples
from longpole._models.groups import describe
from longpole._models.method import Method
from longpole._models.storage.levels import LABELS
from longpole._store import Store

_KINDS_MODELLED = 4
_Explanation = tuple[tuple[RankedMember, ...], tuple[str, ...], Cost | None]


def explained(event: Event, store: Store) -> Event:
    """The event stands without this, if the samples cannot be read."""
    if not event.slow_targets or event.state == "unconfirmed":
        return event
    names = [one.target for one in event.slow_targets]
    ids = sorted({id for one in event.slow_targets for id in one.last_runs if id})
    has_cost = event.state != "recovered"
    try:
        suspects, servers, cost = store.cached(
            f"suspects {event.id} {names}", f"{ids} {has_cost}", lambda: _explain(store, ids, names, has_cost)
        )
    except LongpoleError:
        return event
    event = replace(event, suspects=suspects, servers=servers, cost=cost)
    return replace(event, summary=about_targets(event))


def _explain(store: Store, ids: Sequence[str], names: Sequence[str], has_cost: bool) -> _Explanation:
    runs = Runs(tuple(sorted(map(store.run, ids), key=lambda run: run.time or 0)), (), store)
    samples = past_the_cache(read_samples(runs, labels=["file"], optional_labels=LABELS, rounds=None))
    # The load differs from run to run, so a target is compared only within each.
    if not (grouped := by_target(replace(samples, kinds=(*samples.kinds, "file")))):
        return (), (), None
    ranking = [
        replace(
            one,
            verdict="suspect" if one.name in names else "alike",
            p_value=min(1.0, one.p_value * len(grouped.names)),
        )
        for one in ranked_targets(grouped)
    ]
    for run in runs.runs:  # The newest has the last word.
        with suppress(LongpoleError):
            ranking = with_site_names(ranking, read_samples(replace(runs, runs=(run,))).settings)
    suspects = sorted((one for one in ranking if one.verdict == "suspect"), key=lambda one: -one.slowdown)
    cost = _cost(runs, samples, suspects) if has_cost and suspects else None
    return tuple(suspects), slow_servers(ranking), cost


def _cost(runs: Runs, samples: Samples, suspects: Sequence[RankedMember]) -> Cost | None:
    question, newest, warnings = CostQuestion(), str(runs.runs[-1].id), []
    if COST_QUESTION in runs.store.files(newest):
        question = msgspec.json.decode(runs.read(newest, COST_QUESTION), type=CostQuestion)
    if question.trace:
        try:
            return _cost_to_trace(question.trace, runs, suspects)
        except (LongpoleError, OSError) as error:
            warnings.append(Caveat("no_forecast", f"the cost to {question.trace} is unknown: {error}"))
    gains = (
        gain(kind, "target", suspects, question.slowest_of, Method())
        for kind in _worst_kinds(samples, suspects)
    )
    if not (found := max(filter(None, gains), key=lambda one: one.speedup, default=None)):
        return None
    return Cost(
        slowest_of=found.slowest_of,
        request=describe(found.key),
        now=found.now["0.5"],
        without_suspects=found.without_suspects["0.5"],
        ratio=found.speedup,
        warnings=tuple(warnings),
    )


def _cost_to_trace(trace: str, runs: Runs, suspects: Sequence[RankedMember]) -> Cost:
    from longpole._features.forecast.run import forecast  # it takes long to import

    result = forecast(trace, {"the probes": runs}, mend=[one.name for one in suspects])
    now, mended = result.systems[0].without_what_if, result.quantiles["0.5"]
    assert now
    return Cost(
        trace=trace,
        now=now,
        without_suspects=mended,
        ratio=now.value / mended.value,
        warnings=result.warnings,
    )


def _worst_kinds(samples: Samples, suspects: Sequence[RankedMember]) -> list[Samples]:
    """The requests that the suspects slow most. A server may be slow to write, and read from its memory."""
    targets, names = samples.labels["target"], [one.name for one in suspects]
    accused = np.isin(list(map(str, targets.names)), names)[targets.codes]

    def slowdown(keep: NDArray[np.bool_]) -> float:
        own, others = samples.values[keep & accused], samples.values[keep & ~accused]
        return float(np.median(own) / np.median(others)) if len(own) and len(others) else 0.0

    kinds = partition({name: samples.labels[name] for name in samples.kinds if name != "concurrency"})
    everything = np.arange(len(accused))
    marks = sorted((np.isin(everything, everything[rows]) for _, rows in kinds), key=slowdown)
    return [only(samples, keep) for keep in marks[-_KINDS_MODELLED:]]

"""``score``: whether new samples are ordinary or unlikely under an earlier fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from longpole import _native
from longpole._base.options import takes
from longpole._base.results import Caveat, Reportable, Result, internal
from longpole._base.samples import Floats, Samples
from longpole._base.wording import counted
from longpole._features.fit.run import Fit
from longpole._features.fit.saved import SavedGroup, SavedModel
from longpole._features.score.options import ScoreOptions
from longpole._models.groups import Group, Grouping, Key
from longpole._models.matching import conversion, counterpart, no_counterpart
from longpole._models.summary import correlation_time, merge_warnings

LISTED = 100
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Observation(Result):
    index: int
    """Its place in the group, in time order, from 0."""
    value: float
    chance: float
    """The model's chance of a value at least this slow."""


@dataclass(frozen=True, kw_only=True)
class GroupScore(Result):
    key: Key
    n: int
    failed: int
    """How many of them ended in an error or timed out. One makes the group unlikely."""
    threshold: float
    unlikely: int
    """How many values exceed ``threshold``."""
    expected: float
    p_value: float
    """The chance of a group as slow, in its middle, its tail or its slowest value, if the model holds."""
    verdict: str
    """``ordinary`` or ``unlikely``, of the group as a whole."""
    slowest: tuple[Observation, ...]
    """The unlikely values, slowest first, up to 100."""
    chances: Floats = internal()
    """For every value, the model's chance of one at least as slow. A failure has 0."""
    data: Group = internal()


@dataclass(frozen=True, kw_only=True)
class Score(Reportable):
    n: int
    unit: str | None
    level: float
    groups: tuple[GroupScore, ...]
    sources: tuple[str, ...]
    settings: Mapping[str, str]
    warnings: tuple[Caveat, ...]


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Score:
    """Judges ``data`` against a fit, or one that was saved. It is grouped as the fit's samples were."""
    model, level = options.model, options.level
    saved = model.saved() if isinstance(model, Fit) else SavedModel.read(model)
    grouping = replace(
        options.part(Grouping),
        group_by=saved.group_by,
        per_round=saved.per_round,
        block_size=saved.block_size,
        pool=saved.pool,
    )
    samples = _with_failures(grouping.read(options.data, attempts=True))
    factor = conversion(saved.unit, samples.unit, "the model")
    keys = [group.key for group in saved.groups]

    scores, caveats = [], []
    groups = [group for group in map(_without_blanks, grouping.split(samples)) if len(group.values)]
    for group in groups:
        match = counterpart(group.key, keys)
        if match is None:
            caveats.append(
                (group.key, [Caveat("no_model", "not scored, because the model has no such group.")])
            )
            continue
        scores.append(_score_group(group, saved.groups[match], factor, level))
        if (known := saved.groups[match].n) * level < 1:
            message = f"the threshold is extrapolated, because the model saw only {known:,} samples."
            caveats.append((group.key, [Caveat("extrapolated", message, "Fit more, or raise --level.")]))
    if not scores:
        raise no_counterpart("the model", groups[0].key, keys)
    return Score(
        n=sum(group.n for group in scores),
        unit=samples.unit,
        level=level,
        groups=tuple(scores),
        sources=samples.sources,
        settings=samples.settings,
        warnings=(*samples.warnings, *merge_warnings(caveats, [group.key for group in groups])),
    )


def _with_failures(samples: Samples) -> Samples:
    """A failure is the slowest of its round or block, and a row without a value the fastest."""
    assert samples.attempts
    failed, blank = samples.attempts.failed, samples.attempts.blank
    values = np.select([failed, blank], [np.inf, -np.inf], samples.values)
    left_out = Caveat("empty_cells", f"left out {counted(int(blank.sum()), 'empty or NaN cell')}.")
    return replace(samples, values=values, warnings=(*samples.warnings, *[left_out] * bool(blank.any())))


def _without_blanks(group: Group) -> Group:
    return _rows_of(group, group.values > -np.inf)


def _rows_of(group: Group, keep: NDArray[np.bool_]) -> Group:
    return replace(
        group, values=group.values[keep], starts=None if group.starts is None else group.starts[keep]
    )


def _score_group(group: Group, model: SavedGroup, factor: float, level: float) -> GroupScore:
    values, answered = group.values, np.isfinite(group.values)
    timed = _rows_of(group, answered)
    chances = np.zeros(len(values))
    # Just below each value, so that one which ties with many of the model's is not taken for rare.
    chances[answered] = model.evaluate("sf", (timed.values - np.abs(timed.values) * 1e-12) / factor)
    chances.flags.writeable = False
    rows = np.flatnonzero(answered & (chances < level))
    slowest = rows[np.argsort(-values[rows], kind="stable")[:LISTED]]
    p_value = _p_value(values, chances, model.n, level) if answered.all() else 0.0
    return GroupScore(
        key=group.key,
        n=len(values),
        failed=len(values) - len(timed.values),
        threshold=float(model.evaluate("isf", np.array([level]))[0]) * factor,
        unlikely=len(rows),
        expected=len(values) * level,
        p_value=p_value,
        verdict="unlikely" if p_value < SIGNIFICANCE or len(rows) == len(values) else "ordinary",
        slowest=tuple(Observation(int(row), float(values[row]), float(chances[row])) for row in slowest),
        chances=chances,
        data=timed,
    )


def _p_value(values: Floats, chances: Floats, known: int, level: float) -> float:
    """The model's own quantiles are uncertain too, having been learnt from ``known`` samples."""
    time = correlation_time(values)

    def too_many(share: float) -> float:
        count = int(np.count_nonzero(chances < share) / time)
        allowed = share + 2 * math.sqrt(max(share * (1 - share) * time, 1 / known) / known)
        return (
            _native.binomial_sf(count - 1, math.ceil(len(values) / time), min(allowed, 1.0)) if count else 1.0
        )

    # Beyond the model's own samples its chances are a guess, so they count for only their square root.
    rarest = float(chances.min())
    tests = [*map(too_many, (0.5, 0.1, level)), len(values) * max(rarest, math.sqrt(rarest / known))]
    return min(1.0, len(tests) * min(tests))

"""Each target's standing in one probe, which is kept with the run so that ``watch`` needs no samples."""

import math

from longpole._base.runs import TargetScore
from longpole._base.samples import Samples
from longpole._features.blame import strata
from longpole._features.blame.comparison import STATISTICS, judge
from longpole._features.blame.options import Criteria
from longpole._features.blame.requests import only
from longpole._features.blame.result import RankedMember
from longpole._features.blame.rows import Rows
from longpole._features.blame.slowdown import GroupedSamples

_USUAL = Criteria()


def past_the_cache(samples: Samples) -> Samples:
    """A request that the client's cache served says nothing about its target."""
    cache = samples.labels.get("cache")
    if cache is None or "bypass" not in cache.names:
        return samples
    return only(samples, cache.codes == cache.names.index("bypass"))


def by_target(samples: Samples) -> GroupedSamples | None:
    """None if no two targets got like requests."""
    return Rows(samples).grouped("target")[0] if "target" in samples.labels else None


def ranked_targets(grouped: GroupedSamples) -> list[RankedMember]:
    """The suspects are those of ``blame``, but no ``p_value`` is corrected for the number of targets."""
    suspects, others = judge(grouped, _USUAL.alpha / len(grouped.names), _USUAL.min_slowdown, len(STATISTICS))
    return [*suspects, *others]


def target_scores(samples: Samples) -> tuple[TargetScore, ...]:
    if not (grouped := by_target(past_the_cache(samples))):
        return ()
    medians = strata.medians(grouped.ratios, grouped.members, len(grouped.names))
    ranked = {one.name: one for one in ranked_targets(grouped)}
    return tuple(
        TargetScore(name, median, one.slowdown, one.p_value)
        for name, median in zip(grouped.names, medians.tolist(), strict=True)
        if (one := ranked.get(name)) and 0 < median * one.slowdown < math.inf
    )

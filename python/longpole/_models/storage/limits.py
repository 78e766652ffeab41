"""Whose queue requests wait in: their client's, one that all share, or their target's."""

import math
from collections.abc import Sequence
from dataclasses import replace

from longpole._base.samples import Floats
from longpole._models.storage.contention import Crowding, Limit, Limits, Setup, fit_queue
from longpole._models.storage.levels import Level

# Rounds that take so many times as long as a model says have met a limit that it lacks.
_UNEXPLAINED = math.log(1.2)


def fit_limits(
    crowding: Crowding, one_host: Sequence[Level], curves: Floats, targets: Sequence[int], limits_rate: bool
) -> Limits:
    """Without levels that ``one_host`` made alone, a client's limit passes for a shared one."""

    def fitted(stage: str, given: Limits, levels: Sequence[Level]) -> tuple[float, Limits]:
        def limits_with(limit: Limit) -> Limits:
            return replace(given, **{stage: limit})

        queue = fit_queue(
            [(crowding, curves)], [1], lambda one: Setup(limits_with(one), 1, targets), levels, limits_rate
        )
        return queue.cost, limits_with(replace(queue.shape, load=queue.loads[0]))

    def is_slower_than(limits: Limits, level: Level) -> bool:
        return bool(crowding.errors(curves, Setup(limits, 1, targets), level)[0] < -_UNEXPLAINED)

    def with_storage(given: Limits) -> Limits:
        # With one request on each target, no target has a queue.
        spread_thin = [level for level in crowding.crowded if level.count <= len(targets)]
        may_be_targets = 1 < len(targets) < crowding.levels[-1].count and not any(
            is_slower_than(given, level) for level in spread_thin
        )
        # Alike targets behave as one pool of their servers, so only unlike ones can tell the two apart.
        stages = ["target"] * may_be_targets + ["shared"] * (not may_be_targets or len(set(targets)) > 1)
        return min((fitted(stage, given, crowding.levels) for stage in stages), key=lambda fit: fit[0])[1]

    limits = with_storage(Limits()) if crowding.crowded else Limits()
    if not one_host or not is_slower_than(limits, one_host[-1]):
        return limits
    lone = [level for level in crowding.levels if level.hosts == 1]
    client = fitted("client", Limits(), [*lone, *one_host])[1]
    return (
        with_storage(client) if crowding.crowded and is_slower_than(client, crowding.levels[-1]) else client
    )

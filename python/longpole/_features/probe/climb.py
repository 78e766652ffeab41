"""The levels of concurrency that a climb may reach. The worker decides how far it really goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longpole._features.probe.footprint import Footprint, files_of
from longpole._features.probe.options import Climb, Step
from longpole._features.probe.result import Limits
from longpole._worker.directory_jobs import Survey
from longpole._worker.probe_jobs import Level, Levels
from longpole._worker.ranks import World

_MOST_THREADS = 4096
# Of the free space and of the available memory. Others need the rest, and nobody asked for this much.
_SHARE = 0.25
# A level needs its files to be filled, and a few rounds.
_ROUNDS_PER_LEVEL = 7
# One host alone makes this much of its part of a level, so that its rounds have a concurrency of their own.
_ONE_HOST_SHARE = 0.75


def with_levels(
    steps: Sequence[Step], climb: Climb, max_written: int, survey: Survey, world: World | None
) -> list[Step]:
    """Each of the ``steps`` at every level for which there is room."""
    most = max(int(min(climb.highest, *_room(steps, max_written, survey, world))), 1)
    doublings = (2**power for power in range(most.bit_length()))
    levels = sorted({*doublings, *(level for level in (climb.goal, climb.highest) if level <= most)})
    alone = filter(None, (_one_host_level(level, levels, world) for level in levels))
    return [
        *(replace(step, concurrency=level) for level in levels for step in steps),
        *(replace(step, concurrency=level, one_host=True) for level in sorted(set(alone)) for step in steps),
    ]


def _room(steps: Sequence[Step], max_written: int, survey: Survey, world: World | None) -> Iterator[float]:
    size, files = max(step.size for step in steps), sum(step.size for step in steps)
    yield max_written / (_ROUNDS_PER_LEVEL * size)
    yield from (_SHARE * place.free_bytes / files for place in survey.targets if place.free_bytes is not None)
    memory = size + files * any(place.is_memory for place in survey.targets)
    if not world:
        yield _MOST_THREADS
        yield _SHARE * survey.available_memory / memory if survey.available_memory else _MOST_THREADS
        return
    for rank in world.ranks:
        threads = _SHARE * (rank.available_memory or 2**62) / memory / world.hosts[rank.host]
        yield max(min(threads, _MOST_THREADS), 1) * len(world.ranks)


def _one_host_level(level: int, levels: Sequence[int], world: World | None) -> int | None:
    if not world or len(world.hosts) < 2:
        return None
    part = int(_ONE_HOST_SHARE * level * min(world.hosts.values()) / len(world.ranks))
    return next((count for count in range(part, 1, -1) if count not in levels), None)


def planned_climbs(
    steps: Sequence[Step], climb: Climb, limits: Limits, footprint: Footprint, world: World | None
) -> list[Levels]:
    """For each operation, its levels as indices of ``steps``."""

    def of(op: str) -> Levels:
        own = {(step.concurrency, step.one_host): index for index, step in enumerate(steps) if step.op == op}
        levels = sorted(level for level, one_host in own if not one_host)
        kind = footprint.kinds[files_of(steps[own[1, False]])]
        share = limits.max_written if op == "write" else limits.max_bytes - limits.max_written

        def one_host(level: int) -> tuple[int, int] | None:
            count = _one_host_level(level, levels, world)
            return (own[count, True], count) if count else None

        most = min(share, footprint.existing_bytes or share) if kind.existing else share
        steps_by_level = [Level(level, own[level, False], one_host(level)) for level in levels]
        return Levels(steps_by_level, climb.goal, sum(kind.shares), kind.is_filled, most)

    return [of(op) for op in dict.fromkeys(step.op for step in steps)]

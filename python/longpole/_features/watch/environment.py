"""When the environment changed, and which of that coincides with a finding."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from longpole._features.watch.series import Difference, EnvironmentChange, Timeline

NEARBY = 10
"""An item that changes more than twice this close to a finding varies with the node, and explains nothing."""


def environment_changes(
    environments: Sequence[Mapping[str, str]], timeline: Timeline
) -> Iterator[EnvironmentChange]:
    """A run with no environment, such as a job that never started, changes nothing."""
    known = [(index, environment) for index, environment in enumerate(environments) if environment]
    for (_, before), (index, after) in pairwise(known):
        if before is not after and before != after:
            yield EnvironmentChange(**vars(timeline.at(index)), differences=differences(before, after))


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[Difference, ...]:
    items = (Difference(name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
    return tuple(item for item in items if item.before != item.after)


def coinciding(changes: Sequence[EnvironmentChange], earliest: int, latest: int) -> tuple[Difference, ...]:
    """The net difference over the runs at which a finding may have begun, give or take one."""

    def within(runs: int) -> list[Difference]:
        close = [change for change in changes if earliest - runs <= change.index <= latest + runs]
        return [item for change in close for item in change.differences]

    net: dict[str, Difference] = {}
    for item in within(1):
        net[item.name] = Difference(item.name, net.get(item.name, item).before, item.after)
    flips = Counter(item.name for item in within(NEARBY))
    return tuple(item for name, item in sorted(net.items()) if item.before != item.after and flips[name] <= 2)

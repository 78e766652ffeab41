"""Control regions, and where each run stands in its own."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from longpole._base.runs import Better
from longpole._base.samples import Floats
from longpole._features.watch.options import Rule
from longpole._features.watch.series import RUN_STATES, Change, Region, RunState

FEWEST_RUNS = 5
FIRST_RUNS = 20
"""XDMoD's region is made of this many, and so is a user's that names no end."""
_BEYOND: dict[Better | None, tuple[RunState, RunState]] = {
    "larger": ("under_performing", "over_performing"),
    "smaller": ("over_performing", "under_performing"),
    None: ("out_of_control", "out_of_control"),
}


class Reference(NamedTuple):
    """From run ``first`` on, judge by the runs from there up to ``end``. None is the first twenty."""

    first: int
    end: int | None
    origin: Literal["automatic", "user"] = "automatic"


def automatic_references(changes: Sequence[Change], runs: int) -> Iterator[Reference]:
    """One for each level, except that a regression is held to the region before it."""
    starts = [change.index for change in changes] + [runs]
    yield Reference(0, starts[0])
    held_until = 0
    for change, end in zip(changes, starts[1:], strict=True):
        if change.state in ("open", "recovered"):
            held_until = max(held_until, change.recovered.index if change.recovered else runs)
        if change.index >= held_until:
            yield Reference(change.index, end)
            if change.until and end - change.until.index > FEWEST_RUNS:
                yield Reference(change.until.index + 1, end)


def user_references(periods: Sequence[tuple[float, float | None]], times: Floats) -> Iterator[Reference]:
    for since, until in periods:
        end = None if until is None else int(np.searchsorted(times, until))
        yield Reference(int(np.searchsorted(times, since)), end, "user")


def regions_of(
    values: Floats, automatic: Sequence[Reference], user: Sequence[Reference], rule: Rule
) -> list[Region]:
    """``values`` has NaN for the runs that do not count."""
    references = [reference for reference in automatic if not user or reference.first < user[0].first] + list(
        user
    )
    regions = []
    for reference, stop in zip(
        references, [*(reference.first for reference in references[1:]), len(values)], strict=True
    ):
        sample = values[reference.first : reference.end]
        sample = sample[np.isfinite(sample)][: FIRST_RUNS if reference.end is None else None]
        needed = FIRST_RUNS if rule == "xdmod" and reference.end is None else FEWEST_RUNS
        if len(sample) >= needed and stop > reference.first:
            center, reach = _plain_limits(sample) if rule == "xdmod" else _robust_limits(sample)
            limits = {"center": center, "low": center - reach, "high": center + reach}
            regions.append(Region(first=reference.first, last=stop - 1, origin=reference.origin, **limits))
    return regions


def _plain_limits(sample: Floats) -> tuple[float, float]:
    offsets = sample - sample[0]  # so that rounding cannot put a constant outside its own mean
    return float(sample[0] + offsets.mean()), 3 * float(offsets.std(ddof=1))


def _robust_limits(sample: Floats) -> tuple[float, float]:
    """Three deviations of the runs that are no stragglers, and more while they are few."""
    center = middle(sample)
    distances = np.abs(sample - center)
    usual = distances[distances <= (6 * middle(distances) or np.inf)]
    return center, 3 * (1 + 3 / len(sample)) * float(np.sqrt(np.mean(usual**2)))


def middle(values: Floats) -> float:
    """The median, at a fraction of what ``np.median`` costs on a short array."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] / 2 + ordered[(len(values) - 1) // 2] / 2)


def states_of(
    values: Floats, failed: NDArray[np.bool_], regions: Sequence[Region], better: Better | None
) -> NDArray[np.uint8]:
    below, above = map(RUN_STATES.index, _BEYOND[better])
    states = np.full(len(values), RUN_STATES.index("unjudged"), dtype=np.uint8)
    for region in regions:
        runs = slice(region.first, region.last + 1)
        states[runs][np.isfinite(values[runs])] = RUN_STATES.index("in_control")
        states[runs][values[runs] < region.low] = below
        states[runs][values[runs] > region.high] = above
    states[failed] = RUN_STATES.index("failed")
    return states

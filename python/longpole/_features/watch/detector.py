"""The native detector's answer. Its indices count the values that it was given."""

import math

import msgspec

from longpole import _native
from longpole._base.results import Estimate
from longpole._base.runs import Better
from longpole._base.samples import Floats

WORSE_SIDE: dict[Better | None, int] = {"smaller": 1, "larger": -1, None: 0}


class Shift(msgspec.Struct):
    index: int
    earliest: int
    latest: int
    until: int | None
    before: float
    after: float
    before_margin: float
    after_margin: float
    spread: float
    p_value: float

    @property
    def percent(self) -> float | None:
        return percent_change(self.before, self.after)

    @property
    def interval(self) -> Estimate | None:
        if (percent := self.percent) is None:
            return None
        margin = math.hypot(self.after_margin, self.before_margin * self.after / self.before)
        margin *= 100 / abs(self.before)
        return Estimate(percent, percent - margin, percent + margin)

    def is_undone_by(self, later: "Shift") -> bool:
        """Whether what remains is too little to have been called a change."""
        size = self.after - self.before
        remaining = (later.after - self.before) * math.copysign(1, size)
        noise = _native.LEAST_SHIFT * self.spread + math.hypot(self.before_margin, later.after_margin)
        return remaining <= min(noise, abs(size) / 2)


class Tail(msgspec.Struct):
    shift: Shift
    quantile: float
    ended: int | None


class Outlier(msgspec.Struct):
    index: int
    expected: float


class Detected(msgspec.Struct):
    changes: list[Shift]
    tails: list[Tail]
    extremes: list[Outlier]


def detect(values: Floats, better: Better | None) -> Detected:
    return msgspec.json.decode(_native.detect_changes(values, WORSE_SIDE[better]), type=Detected)


def percent_change(before: float, after: float) -> float | None:
    return 100 * (after - before) / abs(before) if before else None

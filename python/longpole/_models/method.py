"""The choices that every fit and prediction shares."""

import operator
from dataclasses import dataclass, replace

import msgspec

from longpole._base.errors import InputError
from longpole._models.families import PIVOT_RULES

REPLICATES = 199
MAX_REPLICATES = 100_000


def whole_number(name: str, value: int, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return number


def probability(name: str, value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.01 or 0.99, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Method:
    pivot: str = "bic"
    replicates: int = REPLICATES
    seed: int = 0

    def __post_init__(self) -> None:
        if self.pivot not in PIVOT_RULES:
            raise InputError(f'there is no pivot rule "{self.pivot}". Choose {" or ".join(PIVOT_RULES)}.')
        whole_number("the number of replicates", self.replicates, 0, MAX_REPLICATES)
        whole_number("the seed", self.seed, 0, 2**63 - 1)

    def stream(self, index: int) -> "Method":
        """For the ``index``th of several samples that are resampled independently of each other."""
        return replace(self, seed=(self.seed + index) % 2**63)

    def encode(self, **more: object) -> bytes:
        """The native core's options."""
        shared = {"pivot": self.pivot, "replicates": int(self.replicates), "seed": int(self.seed)}
        return msgspec.json.encode(shared | more)

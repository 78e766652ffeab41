"""What a throttled trace adds to a summary. Times are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.results import Result


@dataclass(frozen=True)
class ThrottledRun(Result):
    node: str
    every: int
    holds: int
    """The calls that were held until all other tasks had blocked."""
    seconds: float


@dataclass(frozen=True)
class Validation(Result):
    every: int
    seconds: Mapping[str, float]
    """By folder: how long a replay took."""


@dataclass(frozen=True)
class Throttling(Result):
    every: int
    """The finest period that was used."""
    runs: tuple[ThrottledRun, ...]
    candidates: int
    """The tasks that could be throttled."""
    barriers: int
    differences: int
    """The most calls by which a run differed from the first."""
    refuted: int
    """Waits that one run showed and another contradicted."""
    validated: bool
    """Whether replays on other storage stopped changing as the period shrank, or it reached 1."""
    validations: tuple[Validation, ...]

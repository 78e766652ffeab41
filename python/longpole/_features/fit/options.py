"""The options of ``fit``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from longpole._base.options import repeatable
from longpole._models.families import NAMES
from longpole._models.method import Method
from longpole._models.options import GroupOptions, Names

RETURN_PERIODS = (10, 100, 1000)


@dataclass(frozen=True)
class FitOptions(GroupOptions, Method):
    data: object
    _: KW_ONLY
    model: Names = repeatable(tuple(NAMES), "Fit only this model.")
    return_periods: float | Sequence[float] = repeatable(
        "T", "Give the GEV level that one sample in T exceeds.", RETURN_PERIODS, flag="--return-period"
    )
    baseline: object = repeatable("FILE", "A quiet run, for the congestion factor.", None)

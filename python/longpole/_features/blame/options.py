"""The options of ``blame``."""

from dataclasses import dataclass

from longpole._base.arguments import at_least, probability, whole
from longpole._base.options import Options, option
from longpole._models.method import Seeded
from longpole._models.options import MAX_REQUESTS, PoolOptions


@dataclass(frozen=True, kw_only=True)
class Criteria(Options):
    by: str | None = option(
        "C", "Judge only target, host, or another column.  [default: both]", words=("target", "host")
    )
    slowest_of: int | None = option(
        "N",
        "Give the gain of a repair for N parallel requests.  [default: one for each peer]",
        check=whole(1, MAX_REQUESTS),
    )
    alpha: float = option("P", "The risk of accusing anyone when all are alike.", 0.01, check=probability)
    min_slowdown: float = option("X", "How many times slower a suspect must be.", 1.25, check=at_least(1))


@dataclass(frozen=True)
class BlameOptions(Criteria, PoolOptions, Seeded):
    data: object

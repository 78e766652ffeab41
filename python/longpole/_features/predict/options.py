"""The options of ``predict``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import Time, probability, whole
from longpole._base.options import REQUIRED, option, repeatable, switch
from longpole._models.families import NAMES
from longpole._models.method import Method
from longpole._models.options import MAX_NODES, MAX_REQUESTS, GroupOptions


@dataclass(frozen=True)
class PredictOptions(GroupOptions, Method):
    data: object
    slowest_of: int = option(
        "N", "How many requests run in parallel.", REQUIRED, check=whole(1, MAX_REQUESTS)
    )
    _: KW_ONLY
    nodes: int | None = option(
        "H",
        "How many hosts make the requests. Without FILE, also chooses the runs.",
        check=whole(1, MAX_NODES),
    )
    independent: bool = switch("Assume that the requests do not slow each other.")
    kth: int | None = option("K", "Wait only for the K-th fastest of them.")
    across: str | None = option("C", "Spread them evenly over this column's unequal targets.")
    overhead: Time = option("TIME", "A constant time to merge their results.", 0.0)
    deadline: Time | None = option("TIME", "Give the chance of missing it, and the largest N that meets it.")
    risk: float = option("P", "The accepted chance of missing the deadline.", 0.01, check=probability)
    quantiles: float | Sequence[float] = repeatable(
        "P", "Also give this quantile, such as 0.999.", flag="--quantile"
    )
    model: str | None = option(tuple(NAMES), "Use this model alone, not the data and a tail.")

"""The options of ``predict``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import probability, whole
from longpole._base.options import REQUIRED, option, repeatable, switch
from longpole._models.families import NAMES
from longpole._models.method import Method
from longpole._models.options import MAX_NODES, MAX_REQUESTS, GroupOptions


@dataclass(frozen=True)
class PredictOptions(GroupOptions, Method):
    data: object
    slowest_of: int = option(
        REQUIRED, "N", "How many requests run in parallel.", check=whole(1, MAX_REQUESTS)
    )
    _: KW_ONLY
    nodes: int | None = option(
        None,
        "N",
        "How many hosts make the requests. Without FILE, also chooses the runs.",
        check=whole(1, MAX_NODES),
    )
    independent: bool = switch("Assume that the requests do not slow each other.")
    kth: int | None = option(None, "K", "Wait only for the K-th fastest of them.")
    across: str | None = option(None, "C", "Spread them evenly over this column's unequal targets.")
    overhead: float | str = option(0.0, "TIME", "A constant time to merge their results.")
    deadline: float | str | None = option(
        None, "TIME", "Give the chance of missing it, and the largest N that meets it."
    )
    risk: float = option(0.01, "P", "The accepted chance of missing the deadline.", check=probability)
    quantiles: float | Sequence[float] = repeatable(
        (), "P", "Also give this quantile, such as 0.999.", flag="--quantile"
    )
    model: str | None = option(None, tuple(NAMES), "Use this model alone, not the data and a tail.")

"""The options of ``advise``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import Size, Time, whole
from longpole._base.options import REQUIRED, option, repeatable, switch
from longpole._models.method import Seeded
from longpole._models.options import ValueOptions

RANKINGS = ("median", "p99")


@dataclass(frozen=True)
class AdviseOptions(ValueOptions, Seeded):
    data: object
    bytes: Size = option("SIZE", "What the job moves in all, like 2GiB.", REQUIRED)
    _: KW_ONLY
    ranks: int = option("N", "How many ranks the job has.", 1)
    nodes: int | None = option("N", "How many nodes the job runs on.  [default: one each]")
    shared_file: bool = switch(
        "Whether all ranks share one file, or each has its own.",
        "--shared-file/--file-per-rank",
        default=True,
    )
    op: str = option(("write", "read"), "Whether the job writes or reads.", "write")
    rank_by: str = option(RANKINGS, "Rank layouts by this quantile of the job's time.", "median")
    layouts: Sequence[str | tuple[int, int | str]] = repeatable(
        "KxS", "Rank only this stripe count and size, like 4x1MiB.", flag="--layout"
    )
    targets: int | None = option(
        "N", "How many targets the file system has.  [default: those in FILE]", check=whole(1, 10**6)
    )
    client_bandwidth: Size | None = option("SIZE", "The most that one node moves in a second.")
    overhead: Time | None = option("TIME", "The time to merge a striped request's parts.")

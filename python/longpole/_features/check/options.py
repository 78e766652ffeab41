"""The options of ``check``."""

from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import whole
from longpole._base.files import StrPath
from longpole._base.options import option
from longpole._features.probe.arguments import RecordOptions
from longpole._models.method import Seeded
from longpole._models.options import MAX_NODES, MAX_REQUESTS


@dataclass(frozen=True)
class CheckOptions(RecordOptions, Seeded):
    directory: StrPath
    _: KW_ONLY
    duration: float | str = option("30s", "TIME", "How long to measure.")
    slowest_of: int = option(512, "N", "Parallel requests to predict.", check=whole(1, MAX_REQUESTS))
    nodes: int | None = option(
        None,
        "H",
        "How many hosts make those requests.  [default: those that measure]",
        check=whole(1, MAX_NODES),
    )
    size: int | str = option("1MiB", "SIZE", "Bytes per request.")
    concurrency: int | None = option(
        None, "M", "The most requests to measure at once.  [default: N]", check=whole(2, 2**20)
    )
    max_bytes: int | str | None = option(
        None, "SIZE", "Limit on the bytes moved. Half are writes.  [default: 16GiB]"
    )
    out: StrPath | None = option(None, "FILE.csv", "Where the samples go.  [default: a new name]")
    report: StrPath | None = option(None, "FILE.html", "Where the page goes.  [default: beside them]")

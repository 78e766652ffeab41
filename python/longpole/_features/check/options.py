"""The options of ``check``."""

from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import Size, Time, whole
from longpole._base.files import StrPath
from longpole._base.options import option
from longpole._features.probe.arguments import RecordOptions
from longpole._models.method import Seeded
from longpole._models.options import MAX_NODES, MAX_REQUESTS


@dataclass(frozen=True)
class CheckOptions(RecordOptions, Seeded):
    directory: StrPath
    _: KW_ONLY
    duration: Time = option("TIME", "How long to measure.", "30s")
    slowest_of: int = option("N", "Parallel requests to predict.", 512, check=whole(1, MAX_REQUESTS))
    nodes: int | None = option(
        "H", "How many hosts make those requests.  [default: those that measure]", check=whole(1, MAX_NODES)
    )
    size: Size = option("SIZE", "Bytes per request.", "1MiB")
    concurrency: int | None = option(
        "M", "The most requests to measure at once.  [default: N]", check=whole(2, 2**20)
    )
    max_bytes: Size | None = option("SIZE", "Limit on the bytes moved. Half are writes.  [default: 16GiB]")
    out: StrPath | None = option("FILE.csv", "Where the samples go.  [default: a new name]")
    report: StrPath | None = option("FILE.html", "Where the page goes.  [default: beside them]")

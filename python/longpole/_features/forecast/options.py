"""The options of ``forecast``."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import Time, at_least, positive, whole
from longpole._base.files import StrPath
from longpole._base.options import REQUIRED, option, repeatable, switch
from longpole._features.options import SelectionOptions
from longpole._models.method import Seeded
from longpole._models.options import Names, ValueOptions


@dataclass(frozen=True)
class ForecastOptions(SelectionOptions, ValueOptions, Seeded):
    trace: StrPath
    storage: StrPath | Sequence[StrPath] | Mapping[str, object] = repeatable(
        "FILE...", "Samples: a file for each system to compare. Join one system's files by commas.", REQUIRED
    )
    _: KW_ONLY
    deadline: Time | None = option("TIME", "Also give the chance of running longer than this.")
    no_tail: bool = switch("What if no request took longer than its 90th percentile?")
    mend: Names = repeatable(
        "NAME", "What if this target or host were like its peers? 'blamed' is those that blame names."
    )
    compute_scale: float = option(
        "X", "What if computation took X times as long?", 1.0, check=at_least(0, 1e6)
    )
    congestion: float = option("K", "What if every request took K times as long?", 1.0, check=positive)
    ranks: int | None = option(
        "N", "What if there were N ranks, each with the same work?", check=whole(2, 10**7)
    )
    runs: int | None = option(
        "N", "Runs to simulate.  [default: 40 to 2,000, by size]", check=whole(10, 100_000)
    )

"""The options of ``watch``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal, get_args

from longpole._base.arguments import Time, as_list, at_least
from longpole._base.files import StrPath
from longpole._base.options import Options, option, repeatable
from longpole._base.read_options import ReadOptions
from longpole._base.runs import Better
from longpole._base.selection import Selection
from longpole._features.options import StoreOptions

Rule = Literal["robust", "xdmod"]


@dataclass(frozen=True, kw_only=True)
class Rules(Options):
    min_change: float = option("PERCENT", "A smaller change is no regression.", 1.0, check=at_least(0))
    rule: Rule = option(
        get_args(Rule),
        "Control regions: one for each level, or XDMoD's mean ± 3 SD of the first 20 runs.",
        "robust",
    )
    better: Better | None = None
    """For the metrics that do not say."""

    def matters(self, percent: float | None) -> bool:
        return percent is None or abs(percent) >= self.min_change


@dataclass(frozen=True)
class WatchOptions(StoreOptions, Selection, ReadOptions, Rules):
    files: StrPath | Sequence[StrPath] = ()
    _: KW_ONLY
    metrics: Sequence[str] = repeatable("NAME", "Only this metric.", flag="--metric", check=as_list)
    max_age: Time | None = option(
        "TIME", "A series is stale if its last run is older.  [default: from the gaps between its runs]"
    )
    region: tuple[datetime | str, datetime | str | None] | None = None

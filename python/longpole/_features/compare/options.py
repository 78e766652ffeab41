"""The options of ``compare``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal, get_args

from longpole._base.arguments import as_list, at_least, probability
from longpole._base.options import option, repeatable
from longpole._base.read_options import ReadOptions
from longpole._base.selection import Selection
from longpole._features.options import StoreOptions

PercentOf = Literal["before", "average"]


@dataclass(frozen=True)
class CompareOptions(StoreOptions, Selection, ReadOptions):
    before: object = None
    after: object = None
    _: KW_ONLY
    split_at: datetime | str | None = option(
        "TIME", "Compare the runs before this time with those from it on."
    )
    before_runs: str | None = option(
        "WHICH", "The runs before: a period FROM..UNTIL, or an environment NAME=VALUE."
    )
    after_runs: str | None = option("WHICH", "The same for after. A side that is left out is all other runs.")
    metrics: Sequence[str] = repeatable(
        "NAME", "Only this metric, or pattern.", flag="--metric", check=as_list
    )
    changed_targets: Sequence[str] = repeatable(
        "NAME", "Judge this target against the others, as a control.", flag="--changed-target", check=as_list
    )
    alpha: float = option("P", "The risk of any verdict when nothing changed.", 0.05, check=probability)
    min_change: float = option("PERCENT", "A smaller change gets no verdict.", 0.0, check=at_least(0))
    percent_of: PercentOf = option(
        get_args(PercentOf),
        "Show changes relative to the mean before, or to the average of both means.",
        "before",
    )

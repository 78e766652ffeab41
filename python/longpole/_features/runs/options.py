"""The options of ``runs``."""

from dataclasses import dataclass

from longpole._base.arguments import whole
from longpole._base.options import option
from longpole._base.selection import Selection
from longpole._features.options import StoreOptions


@dataclass(frozen=True, kw_only=True)
class RunsOptions(StoreOptions, Selection):
    last: int | None = option("N", "Only the newest N.", check=whole(1))

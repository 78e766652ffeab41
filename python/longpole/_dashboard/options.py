"""The options of ``serve`` and ``report``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime

from longpole._base.arguments import whole
from longpole._base.files import StrPath
from longpole._base.options import REQUIRED, option, repeatable
from longpole._features.options import StoreOptions


@dataclass(frozen=True, kw_only=True)
class ServeOptions(StoreOptions):
    port: int | None = option(
        "N", "The port to listen on; 0 takes any free one.  [default: 8737, if it is free]"
    )
    token: str | None = None


@dataclass(frozen=True)
class SiteOptions(StoreOptions):
    out: StrPath = option("DIR", "The folder. Other files in it are left alone.", REQUIRED)
    _: KW_ONLY
    split_at: datetime | str | Sequence[datetime | str] = repeatable(
        "TIME", "Also compare before and after this."
    )
    max_runs: int = option(
        "N", "How many runs get a page, those of most interest first.", 2000, check=whole(0)
    )

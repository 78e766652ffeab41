"""The options of ``import``."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime

from longpole._base.arguments import positive
from longpole._base.files import StrPath
from longpole._base.options import option, repeatable, switch
from longpole._base.read_options import ReadOptions
from longpole._features.options import StoreOptions


@dataclass(frozen=True)
class ImportOptions(StoreOptions, ReadOptions):
    paths: StrPath | Sequence[StrPath]
    _: KW_ONLY
    dry_run: bool = switch("Show what would be recorded, and record nothing.")
    force: bool = switch("Replace the runs that are stored, to correct an option.")
    kernel: str | None = option("NAME", "What was run.  [default: the tool, or a table's file name]")
    resource: str | None = option("NAME", "The cluster that it ran on.")
    file_system: str | None = option(
        "NAME", "The file system that it tested.  [default: the top of its path]"
    )
    nodes: int | None = option("N", "How many nodes it ran on.", check=positive)
    ranks: int | None = option("N", "How many ranks it had.", check=positive)
    parameters: Mapping[str, str] = repeatable(
        "NAME=VALUE", "Set a parameter; NAME= drops one.", {}, flag="--parameter"
    )
    environment: Mapping[str, str] = repeatable("NAME=VALUE", "Add to the runs' environment.", {})
    time: str | datetime | None = option("TIME", "The date of runs that have none.  [default: their file's]")
    peak_gflops: float | None = option("G", "One rank's peak, for HPL's efficiency.", check=positive)

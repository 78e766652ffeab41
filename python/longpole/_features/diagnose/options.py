"""The options of ``diagnose``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import as_list
from longpole._base.files import StrPath
from longpole._base.options import option, repeatable
from longpole._features.options import LaunchOptions
from longpole._models.method import Seeded
from longpole._models.options import ValueOptions


@dataclass(frozen=True)
class DiagnoseOptions(LaunchOptions, ValueOptions, Seeded):
    trace: StrPath
    _: KW_ONLY
    storage: StrPath | Sequence[StrPath] = repeatable(
        "FILE...",
        "Samples of one storage system, to price the remedies on.  [default: the job's own times]",
    )
    only: Sequence[StrPath] = repeatable(
        "DIR",
        "Look only at the files in this folder.  [default: all, or with --storage or --dir the job's data]",
        check=as_list,
    )
    directory: StrPath | None = option(
        "DIR", "Also replay the trace here, with and without the top remedies.", flag="--dir"
    )

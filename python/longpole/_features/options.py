"""The options that several features have."""

from collections.abc import Sequence
from dataclasses import dataclass

from longpole._base.arguments import as_list
from longpole._base.files import StrPath
from longpole._base.options import Options, option, repeatable


@dataclass(frozen=True, kw_only=True)
class StoreOptions(Options):
    store: StrPath | None = option(
        "DIR", "The store.  [default: LONGPOLE_STORE, the configuration's, or ~/.local/share/longpole/store]"
    )


@dataclass(frozen=True, kw_only=True)
class LaunchOptions(Options):
    launcher: str | Sequence[str] | None = option(
        "COMMAND",
        'Starts the ranks, like "mpirun -np 4"; "local" uses threads on this host.  '
        "[default: srun inside a Slurm allocation of several tasks or nodes, and otherwise local]",
        words=("local",),
    )


@dataclass(frozen=True, kw_only=True)
class SelectionOptions(Options):
    only: Sequence[StrPath] = repeatable(
        "DIR",
        "Move only the trace's files in this folder; the rest keep their times.  [default: the job's data]",
        check=as_list,
    )

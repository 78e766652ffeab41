"""The options of ``init``, ``tick`` and ``kernel``."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal, get_args

from longpole._base.arguments import Paths, Size, Time, as_list, whole
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.options import Options, option, repeatable, switch
from longpole._features.options import StoreOptions

if TYPE_CHECKING:
    from longpole._features.monitor.schedule import Listener

SchedulerName = Literal["local", "slurm"]


@dataclass(frozen=True, kw_only=True)
class ConfigOptions(Options):
    config: StrPath | None = option(
        "FILE", "The configuration.  [default: LONGPOLE_CONFIG, or ~/.config/longpole/config.toml]"
    )


@dataclass(frozen=True, kw_only=True)
class _SchedulerOptions(ConfigOptions, StoreOptions):
    scheduler: SchedulerName | None = option(
        get_args(SchedulerName),
        "What runs the jobs.  [default: the configuration's or local; for init, slurm if it answers]",
    )
    partition: str | None = option("NAME", "Slurm's partition.  [default: its default one]")
    account: str | None = option("NAME", "Slurm's account.  [default: yours]")

    def check_scheduler(self, chosen: SchedulerName | None) -> None:
        if chosen == "local" and (self.partition or self.account):
            raise InputError("--partition and --account need --scheduler slurm.")


@dataclass(frozen=True, kw_only=True)
class InitOptions(_SchedulerOptions):
    directories: Paths = repeatable(
        "DIR", "A directory to measure.  [default: yours on each parallel file system]", flag="--dir"
    )
    quick: bool = switch("Schedule the inputs that take seconds.")
    force: bool = switch("Replace the file if it exists.")


@dataclass(frozen=True, kw_only=True)
class TickOptions(ConfigOptions, StoreOptions):
    wait: bool = switch("Stay until the jobs have ended, and collect them.")
    burst: int | None = option("N", "Run each kernel N times, due or not, within the caps.", check=whole(1))
    note: str | None = option("TEXT", "Attach this to each run of the burst.")
    kernels: Sequence[str] = repeatable("NAME", "Submit only this kernel.", flag="--kernel", check=as_list)
    resources: Sequence[str] = repeatable(
        "NAME", "Submit only on this resource.", flag="--resource", check=as_list
    )
    dry_run: bool = switch("Check the configuration and say what is due; change nothing.")
    test_alerts: bool = switch("Only send a test message to each [[alert]].")
    progress: "Listener | None" = None


@dataclass(frozen=True)
class KernelOptions(_SchedulerOptions):
    name: str | Sequence[str]
    _: KW_ONLY
    directories: Paths = repeatable("DIR", "A directory to run in. Each gets its own series.", flag="--dir")
    targets: Paths = repeatable(
        "SUBDIR", "For probe and metadata: a target to compare with the others.", flag="--target"
    )
    osts: int | str | Sequence[int | str] | None = option(
        "OSTS", "For probe on Lustre: all, any:16, 0,3,7-9 or none.  [default: all, a share in each run]"
    )
    nodes: int = option("N", "Run on this many nodes.", 1)
    ranks: int | None = option(
        "N", "The number of ranks on all nodes together.  [default: one for each node]"
    )
    quick: bool = switch("Use an input that takes seconds.")
    parameters: Mapping[str, str | int] = repeatable("NAME=VALUE", "Set a parameter.", {}, flag="--parameter")
    program: StrPath | None = option("PATH", "The executable or its folder, if it is not on the PATH.")
    launcher: str | Sequence[str] | None = option(
        "COMMAND", "What starts the ranks.  [default: srun or mpirun]"
    )
    time_limit: Time | None = option("TIME", "Give up after this long.  [default: 30m, or 5m if quick]")
    max_bytes: Size | None = option("SIZE", "Keep no more than this in the directory.")
    resource: str | None = option("NAME", "A resource of the configuration, or the name to store runs under.")
    repeat: int = option("N", "Run this many times.", 1, check=whole(1))
    note: str | None = option("TEXT", "Attach this to each run.")
    wait: bool = switch("Wait for Slurm's jobs. Local ones are always waited for.")
    progress: "Listener | None" = None

"""The arguments that ``init`` and ``run_kernel`` have in common."""

from typing import cast, get_args

from longpole._base.errors import InputError
from longpole._features.monitor.config.mistakes import suggest
from longpole._features.monitor.config.resource import SchedulerName


def check_scheduler(name: str | None, partition: str | None, account: str | None) -> SchedulerName | None:
    if name is not None and name not in get_args(SchedulerName):
        raise InputError(f'there is no scheduler "{name}". {suggest(name, get_args(SchedulerName))}')
    if name == "local" and (partition or account):
        raise InputError("--partition and --account need --scheduler slurm.")
    return cast(SchedulerName | None, name)

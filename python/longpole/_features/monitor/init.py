"""``init``: a configuration from what this machine has."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._base.arguments import several
from longpole._base.config_file import config_path
from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import replacing
from longpole._base.options import takes
from longpole._base.results import Caveat, Result
from longpole._base.runs import Subject
from longpole._features.kernels.catalogue import catalogue
from longpole._features.monitor import discovery
from longpole._features.monitor.config.load import read_settings
from longpole._features.monitor.config.scheduled_runs import absolute
from longpole._features.monitor.config.template import Discovered, configuration_text
from longpole._features.monitor.due import resource_name
from longpole._features.monitor.options import InitOptions, SchedulerName
from longpole._process import mpi_extra
from longpole._process.hangs import require_answer
from longpole._store import HUNG_SECONDS, Store, default_path

_LOCAL_RANKS = 4


@dataclass(frozen=True, kw_only=True)
class Init(Result):
    config: Path
    store: Path
    resource: str
    scheduler: SchedulerName
    partition: str | None
    directories: tuple[str, ...]
    subjects: tuple[Subject, ...]
    """All that is now scheduled."""
    missing: tuple[str, ...]
    """The kernels whose programs were not found."""
    cron: str
    """A line for a crontab."""
    warnings: tuple[Caveat, ...]


@takes(InitOptions)
def init(options: InitOptions) -> Init:
    """Writes a commented configuration, and submits nothing. What is not given is looked for."""
    path, warnings = config_path(options.config), list[Caveat]()
    if path.exists() and not options.force:
        raise InputError(f"{path} exists. Edit it, name another with --config, or replace it with --force.")
    options.check_scheduler(options.scheduler)
    asked = options.scheduler or ("slurm" if options.partition or options.account else None)
    chosen, others = _partitions(asked, options.partition, warnings)
    kind: SchedulerName = "slurm" if chosen else "local"
    found = Discovered(
        store=Store(options.store or _usual_store(path)).path,
        name=resource_name(kind),
        scheduler=kind,
        partition=chosen.name if chosen else None,
        other_partitions=others,
        account=(options.account or discovery.default_account()) if chosen else None,
        nodes=chosen.nodes if chosen else 1,
        cores=chosen.cores if chosen else max(1, min(len(os.sched_getaffinity(0)) // 2, _LOCAL_RANKS)),
        modules=discovery.loaded_modules(),
        launcher=mpi_extra.mpirun(),
        directories=_directories(several(options.directories), warnings),
        kernels=catalogue(),
        quick=options.quick,
    )
    path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
    with replacing(path, private=True) as file:  # it will hold commands, and secrets
        file.write(configuration_text(found).encode(errors="replace"))
    return Init(
        config=path,
        store=found.store,
        resource=found.name,
        scheduler=kind,
        partition=found.partition,
        directories=tuple(found.directories),
        subjects=tuple(scheduled.subject for scheduled in read_settings(path).scheduled_runs),
        missing=tuple(kernel.name for kernel in found.kernels if not kernel.available),
        cron=_cron_line(path),
        warnings=tuple(warnings),
    )


def _usual_store(config: Path) -> Path:
    """A file that is replaced passes its store on, so that the history continues."""
    try:
        return default_path(config)
    except InputError:
        return default_path(os.devnull)


def _partitions(
    scheduler: SchedulerName | None, name: str | None, warnings: list[Caveat]
) -> tuple[discovery.Partition | None, list[str]]:
    """The one to use, if Slurm is to be used, and the names of the others."""
    if scheduler == "local" or (scheduler is None and not shutil.which("sbatch")):
        return None, []
    try:
        found = discovery.partitions()
        chosen = discovery.choose_partition(found, name)
    except InputError:
        raise
    except LongpoleError as error:
        if scheduler:
            raise LongpoleError(f"cannot use Slurm: {error}") from None
        warnings.append(
            Caveat("no_slurm", f"kernels will run on this host, since Slurm cannot be used: {error}")
        )
        return None, []
    return chosen, [partition.name for partition in found if partition is not chosen]


def _directories(given: Sequence[str], warnings: list[Caveat]) -> list[str]:
    for directory in (Path(one).expanduser() for one in given if not one.startswith("$")):
        require_answer(directory, HUNG_SECONDS)
        if not directory.is_dir():
            raise InputError(f"there is no directory {directory}.")
    if found := [absolute(directory, Path.cwd()) for directory in given] or discovery.own_directories():
        return list(dict.fromkeys(found))
    message = "found no scratch directory of yours, so the storage kernels will measure your home."
    warnings.append(Caveat("no_scratch", message, 'Change "directories" in the file, or give --dir.'))
    return [str(Path.home())]


def _cron_line(config: Path) -> str:
    """cron's environment is nearly empty, so the line carries what the jobs need of this one."""
    programs = filter(None, (shutil.which("sbatch"), mpi_extra.mpirun()))
    folders = dict.fromkeys([*(str(Path(program).parent) for program in programs), "/usr/bin", "/bin"])
    variables = {name: os.environ.get(name) for name in ("SLURM_CONF", "PYTHONPATH")} | {
        "PATH": ":".join(folders)
    }
    words = [f"{name}={shlex.quote(value)}" for name, value in variables.items() if value]
    words.append(shlex.join([sys.executable, "-m", "longpole", "tick", "--config", str(config)]))
    return f"*/10 * * * * {' '.join(words)} >/dev/null".replace("%", r"\%")

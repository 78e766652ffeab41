"""The text that ``init`` writes."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._features.kernels.catalogue import KernelInfo
from longpole._features.monitor.config.schema import VERSION
from longpole._features.monitor.options import SchedulerName

_ACTIVE_VARIANTS = 2
_IO_RANKS_PER_NODE = 4

_ENDING = """\
# Your own program, as a kernel. Schedule it with a [[kernel]] table of its name.
# [custom.solver]
# command = "/path/to/solver --steps 100"
# mpi = true
# metrics.rate = { pattern = 'rate: (\\S+)', unit = "MB/s", better = "larger" }

# Each regression is sent once to each of these. Try them with: longpole tick --test-alerts
# [[alert]]
# type = "email"
# to = "you@example.org"
#
# [[alert]]
# type = "webhook"
# url = "https://chat.example.org/hooks/secret"
#
# [[alert]]
# type = "command"
# command = 'logger -t longpole "$LONGPOLE_ALERT_SUBJECT"'
"""


@dataclass(frozen=True, kw_only=True)
class Discovered:
    store: Path
    name: str
    scheduler: SchedulerName
    partition: str | None
    other_partitions: Sequence[str]
    account: str | None
    nodes: int
    cores: int
    modules: Sequence[str]
    launcher: str | None
    directories: Sequence[str]
    kernels: Sequence[KernelInfo]
    quick: bool


def configuration_text(found: Discovered) -> str:
    head = [
        "# What longpole tick runs, where, and how often. Check a change with: longpole tick --dry-run",
        f"version = {VERSION}",
        _line("store", str(found.store), "Compute nodes must be able to write here."),
    ]
    tables = [
        table for kernel in found.kernels if kernel.available for table in _kernel_tables(kernel, found)
    ]
    if missing := ", ".join(kernel.name for kernel in found.kernels if not kernel.available):
        advice = f"Not found on the PATH: {missing}. To add one, copy a table above, and give it "
        advice += 'its "modules" or its "program".'
        tables.append(textwrap.wrap(advice, 100, initial_indent="# ", subsequent_indent="# "))
    return "\n\n".join([*("\n".join(table) for table in (head, _resource_table(found), *tables)), _ENDING])


def _resource_table(found: Discovered) -> list[str]:
    lines = [
        "[[resource]]",
        _line("name", found.name, "Part of each series' name: another name starts a new history."),
        _line("scheduler", found.scheduler, '"slurm", or "local" for this host.'),
    ]
    if found.scheduler == "slurm":
        others = f"There are also: {', '.join(found.other_partitions)}" if found.other_partitions else ""
        lines += [
            _line("partition", found.partition, others, example="batch"),
            _line("account", found.account, example="project"),
            _line("qos", None, example="normal"),
            _line("exclusive", True, "Whole nodes, so that other jobs do not move the numbers."),
            _line("sbatch_options", None, example=["--constraint=cpu"]),
            _line(
                "launcher",
                None,
                "Default: srun, with the plugin that fits the MPI.",
                example="srun --mpi=pmix",
            ),
        ]
    else:
        lines.append(
            _line("launcher", None, "Default: the program's own.", example=found.launcher or "mpirun")
        )
    return [
        *lines,
        _line("modules", list(found.modules), "Loaded in each job."),
        _line("setup", None, "Lines of shell, run after that.", example=["export OMP_NUM_THREADS=1"]),
        _line("directories", list(found.directories), 'Each is a series. "$TMPDIR" is the node\'s own.'),
        _line("max_queued", 10, "Jobs that may be queued or running at once."),
        _line("max_node_hours_per_week", 100),
        _line("max_wait", "2d", "A job that has not started by then is cancelled."),
    ]


def _kernel_tables(kernel: KernelInfo, found: Discovered) -> Iterator[list[str]]:
    for position, parameters in enumerate(kernel.variants):
        lines = [f"[[kernel]]  # {kernel.summary}" if position == 0 else "[[kernel]]"]
        lines += [_line(key, value) for key, value in _settings(kernel, parameters, found).items() if value]
        yield lines if position < _ACTIVE_VARIANTS else [f"# {line}" for line in lines]


def _settings(kernel: KernelInfo, parameters: Mapping[str, str], found: Discovered) -> dict[str, object]:
    built_in, network = not kernel.programs, kernel.least_ranks > 1
    counts = (2,) if network else (1,) if built_in else (1, 2) if kernel.storage else (1, 2, 4)
    nodes = [count for count in counts if count <= found.nodes] or [1]
    ranks = (
        1 if built_in or network else min(found.cores, _IO_RANKS_PER_NODE) if kernel.storage else found.cores
    )
    # cron's PATH is short.
    folder = kernel.program and str(kernel.program.parent)
    return {
        "name": kernel.name,
        "parameters": dict(parameters),
        "every": "2h" if built_in else "1d",
        "nodes": nodes,
        "ranks_per_node": ranks if ranks > 1 else None,
        "program": None if folder in ("/usr/bin", "/bin") else folder,
        "quick": found.quick,
    }


def _line(key: str, value: object, comment: str = "", example: object = None) -> str:
    line = f"# {key} = {_toml(example)}" if value is None else f"{key} = {_toml(value)}"
    return f"{line:<38}  # {comment}" if comment else line


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

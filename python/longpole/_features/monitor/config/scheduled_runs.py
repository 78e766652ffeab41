"""What a configuration asks for: one scheduled run for each kernel, resource, node count and directory."""

import itertools
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from longpole._base.errors import InputError
from longpole._base.runs import Subject
from longpole._base.units import parse_size, parse_time
from longpole._base.wording import suggest
from longpole._features.kernels.catalogue import measures_storage, subject_of
from longpole._features.kernels.request import Custom, Request
from longpole._features.monitor.config.errors import ConfigError, at_key
from longpole._features.monitor.config.resource import Resource, Words
from longpole._features.monitor.config.schema import Config, Kernel


@dataclass(frozen=True)
class ScheduledRun:
    request: Request
    subject: Subject
    resource: Resource
    """With the kernel's own modules, set-up and options added."""
    period: float


def scheduled_runs_of(config: Config, custom: Mapping[str, Custom], base: Path) -> list[ScheduledRun]:
    """Raises a ConfigError for whatever could not be run. Relative paths start from ``base``."""
    storage = measures_storage(custom)
    scheduled_runs: dict[Subject, ScheduledRun] = {}
    for position, kernel in enumerate(config.kernel):
        with at_key("kernel", position):
            if kernel.name not in storage:
                raise ConfigError(("name",), f"there is no such kernel. {suggest(kernel.name, storage)}")
            for scheduled in _expanded(kernel, storage[kernel.name], config.resource, custom, base):
                if lacks_launcher(scheduled):
                    raise ConfigError(("nodes",), 'several nodes need scheduler = "slurm", or a launcher.')
                if scheduled_runs.setdefault(scheduled.subject, scheduled) is not scheduled:
                    raise InputError(
                        f"{scheduled.subject} is scheduled twice. Remove one, or make them differ."
                    )
    return list(scheduled_runs.values())


def custom_kernels(config: Config, base: Path) -> dict[str, Custom]:
    kernels = {}
    for name, custom in config.custom.items():
        inputs = tuple(absolute(path, base) for path in custom.inputs)
        kernels[name] = replace(custom, command=anchored(custom.command, base), inputs=inputs)
        with at_key("custom", name):
            subject_of(Request(kernel=name, custom=kernels[name], directory="/"))
    return kernels


def request_for(
    kernel: Kernel, resource: Resource, custom: Mapping[str, Custom], base: Path, nodes: int
) -> Request:
    """All but the directory."""
    per_node, launcher = (
        kernel.ranks_per_node or resource.ranks_per_node,
        kernel.launcher or resource.launcher,
    )
    return Request(
        kernel=kernel.name,
        custom=custom.get(kernel.name),
        nodes=nodes,
        ranks=per_node and per_node * nodes,
        launcher=launcher and anchored(launcher, base),
        program=absolute(kernel.program, base)
        if kernel.program and "/" in kernel.program
        else kernel.program,
        quick=kernel.quick,
        parameters=located(kernel.parameters, base) | placement(kernel.targets, kernel.osts),
        resource=resource.name,
        time_limit=None if kernel.time_limit is None else parse_time(kernel.time_limit),
        max_bytes=None if kernel.max_bytes is None else parse_size(kernel.max_bytes),
    )


def resource_for(kernel: Kernel, resource: Resource) -> Resource:
    return replace(
        resource,
        modules=resource.modules + kernel.modules,
        setup=resource.setup + kernel.setup,
        sbatch_options=resource.sbatch_options + kernel.sbatch_options,
    )


def lacks_launcher(scheduled: ScheduledRun) -> bool:
    """Whether it wants several nodes, with nothing to reach them by."""
    return (
        scheduled.resource.scheduler == "local"
        and scheduled.request.nodes > 1
        and not scheduled.request.launcher
    )


def located(parameters: Mapping[str, str | int], base: Path) -> dict[str, str | int]:
    return {
        name: absolute(str(value), base) if name == "trace" else value for name, value in parameters.items()
    }


def placement(targets: Sequence[str], osts: int | str | Sequence[int | str] | None) -> dict[str, str | int]:
    """As parameters of the kernel."""
    if any("," in target for target in targets):
        raise InputError("a target has a comma in its name. Give each target by itself, or rename it.")
    found: dict[str, str | int] = {"targets": ",".join(targets)} if targets else {}
    if osts is not None:
        found["osts"] = osts if isinstance(osts, int | str) else ",".join(map(str, osts))
    return found


def absolute(path: str, base: Path) -> str:
    """A path that starts with a variable is left to the compute node."""
    return path if path.startswith("$") else os.path.normpath(base / Path(path).expanduser())


def anchored(command: str | Sequence[str], base: Path) -> Words:
    """A program that is named by a relative path would not be found from a job's own directory."""
    with suppress(ValueError):  # the kernel says what is wrong with it
        program, *arguments = shlex.split(command) if isinstance(command, str) else command
        if "/" in program and not program.startswith("/"):
            return (absolute(program, base), *arguments)
    return command if isinstance(command, str) else tuple(command)


def _expanded(
    kernel: Kernel, storage: bool, resources: Iterable[Resource], custom: Mapping[str, Custom], base: Path
) -> Iterator[ScheduledRun]:
    counts = (kernel.nodes,) if isinstance(kernel.nodes, int) else kernel.nodes
    for resource in filter(kernel.runs_on, resources):
        directories = kernel.directories or (resource.directories if storage else (None,))
        if not directories:
            complaint = (
                f'it is missing. Name some here or for the resource "{resource.name}": ["/scratch/me"].'
            )
            raise ConfigError(("directories",), complaint)
        for directory, nodes in itertools.product(directories, counts):
            request = request_for(kernel, resource, custom, base, nodes)
            request = replace(request, directory=directory and absolute(directory, base))
            yield ScheduledRun(
                request, subject_of(request), resource_for(kernel, resource), parse_time(kernel.every)
            )

"""What ``kernel run`` is to do: its arguments first, then the configuration, then the defaults."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.units import parse_size, parse_time
from longpole._base.wording import suggest
from longpole._features.kernels.catalogue import find_program, measures_storage, paths_of, subject_of
from longpole._features.monitor.config.load import Settings
from longpole._features.monitor.config.resource import Resource
from longpole._features.monitor.config.scheduled_runs import (
    ScheduledRun,
    absolute,
    anchored,
    lacks_launcher,
    located,
    placement,
    request_for,
    resource_for,
)
from longpole._features.monitor.config.schema import Kernel
from longpole._features.monitor.due import resource_name
from longpole._features.monitor.options import KernelOptions
from longpole._process.hangs import answers

_PROMPT_SECONDS = 0.5


def manual_runs(options: KernelOptions, settings: Settings) -> list[ScheduledRun]:
    if not (names := several(options.name)):
        raise InputError("name a kernel. longpole kernel list shows them.")
    resource, here = _resource(options, settings.config.resource), Path.cwd()
    storage = {name for name, measures in measures_storage(settings.custom).items() if measures}
    scheduled_runs = []
    for name in (name if name in settings.custom else name.lower() for name in names):
        tables = (table for table in settings.config.kernel if table.name == name and table.runs_on(resource))
        table = next(tables, Kernel(name=name))
        usual = request_for(table, resource, settings.custom, settings.path.parent, options.nodes)
        request = replace(
            usual,
            ranks=usual.ranks if options.ranks is None else options.ranks,
            quick=options.quick,
            parameters=located(options.parameters or {}, here)
            | placement(several(options.targets), options.osts),
            program=usual.program if options.program is None else _program(str(options.program), here),
            launcher=usual.launcher if options.launcher is None else anchored(options.launcher, here),
            time_limit=usual.time_limit if options.time_limit is None else parse_time(options.time_limit),
            max_bytes=usual.max_bytes if options.max_bytes is None else parse_size(options.max_bytes),
        )
        listed = table.directories or (resource.directories if name in storage else ())
        directories: Sequence[str | None] = (
            [absolute(directory, here) for directory in several(options.directories)]
            or [absolute(directory, settings.path.parent) for directory in listed]
            or [str(here) if name in storage else None]
        )
        for each in (replace(request, directory=directory) for directory in directories):
            scheduled_runs.append(ScheduledRun(each, subject_of(each), resource_for(table, resource), 0.0))
    return scheduled_runs


def check_ahead(scheduled: ScheduledRun) -> list[Caveat]:
    """A slip should be an error, not a failed run. But compute nodes may have what is not here."""
    resource, directory = scheduled.resource, scheduled.request.directory
    # What is slow to answer is left to the job, which records a hang.
    can_look = all(answers(path, _PROMPT_SECONDS) for path in paths_of(scheduled.request))
    try:
        if can_look and not resource.modules and not resource.setup:
            find_program(scheduled.request)
            if directory and "$" not in directory and not Path(directory).is_dir():
                raise InputError(f"there is no directory {directory}.")
    except InputError as error:
        if resource.scheduler == "local":
            raise
        return [Caveat("not_found_here", f"on this host, {error}", "The job fails unless its nodes have it.")]
    if lacks_launcher(scheduled) and "SLURM_JOB_ID" not in os.environ:
        raise InputError(
            f"{scheduled.request.nodes} nodes need --scheduler slurm, or a --launcher that reaches them."
        )
    return []


def _program(given: str, here: Path) -> str:
    return absolute(given, here) if "/" in given or Path(given).is_dir() else given


def _resource(options: KernelOptions, configured: Sequence[Resource]) -> Resource:
    if options.resource:
        fitting = [resource for resource in configured if resource.name == options.resource]
        if configured and not fitting:
            advice = suggest(options.resource, (resource.name for resource in configured))
            raise InputError(f'the configuration has no resource "{options.resource}". {advice}')
    else:
        fitting = [resource for resource in configured if options.scheduler in (None, resource.scheduler)]
    resource = (
        fitting[0]
        if fitting
        else Resource(name=options.resource or resource_name(options.scheduler or "local"))
    )
    resource = replace(
        resource,
        scheduler=options.scheduler or resource.scheduler,
        partition=options.partition or resource.partition,
        account=options.account or resource.account,
    )
    options.check_scheduler(resource.scheduler)
    return resource

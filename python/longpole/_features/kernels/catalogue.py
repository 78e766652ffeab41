"""The kernels by name, and all that can be known about a request before it runs."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Result
from longpole._base.runs import Subject
from longpole._base.wording import suggest
from longpole._features.kernels.benchmarks import BENCHMARKS
from longpole._features.kernels.custom import CustomKernel
from longpole._features.kernels.kernel import Case, Kernel
from longpole._features.kernels.launchers import ranks_named_by
from longpole._features.kernels.parameters import read_settings
from longpole._features.kernels.probes import DataProbe, MetadataProbe
from longpole._features.kernels.replay import Replay
from longpole._features.kernels.request import Custom, Request

KERNELS: Mapping[str, Kernel] = {
    kernel.name: kernel for kernel in (DataProbe(), MetadataProbe(), *BENCHMARKS, Replay())
}

_TIME_LIMIT = 1800.0
_QUICK_TIME_LIMIT = 300.0


@dataclass(frozen=True)
class KernelInfo(Result):
    name: str
    summary: str
    available: bool
    program: Path | None
    programs: tuple[str, ...]
    """The names that were looked for. Empty if it is built in."""
    source: str
    storage: bool
    least_ranks: int
    parameters: Mapping[str, str]
    """With their defaults."""
    variants: tuple[Mapping[str, str], ...]
    """The settings that are worth a series each."""


def catalogue(custom: Mapping[str, Custom] | None = None) -> tuple[KernelInfo, ...]:
    """Every kernel, and whether its program is on this host's PATH."""
    definitions: dict[str, Custom | None] = {**dict.fromkeys(KERNELS), **(custom or {})}
    return tuple(_describe(Request(kernel=name, custom=own)) for name, own in definitions.items())


def measures_storage(custom: Mapping[str, Custom]) -> dict[str, bool]:
    """For every kernel. Unlike ``catalogue``, it looks for no program, which could lie on a hung mount."""
    built_in = {name: kernel.storage for name, kernel in KERNELS.items()}
    return built_in | {name: own.storage for name, own in custom.items()}


def _describe(request: Request) -> KernelInfo:
    kernel = _kernel_of(request)
    case = _case_of(kernel, request)
    names = kernel.programs(case)
    program = _locate(names, None)
    return KernelInfo(
        name=kernel.name,
        summary=kernel.summary,
        available=bool(program) or not names,
        program=program,
        programs=names,
        source=kernel.source,
        storage=kernel.storage,
        least_ranks=kernel.least_ranks,
        parameters=case.settings,
        variants=kernel.variants,
    )


def subject_of(request: Request) -> Subject:
    """The series that the run will belong to, with the nodes and ranks that it needs."""
    return resolve(request)[1].subject


def time_limit_of(request: Request) -> float:
    return resolve(request)[1].time_limit


def paths_of(request: Request) -> list[str]:
    """Its directory and its program, as far as it names them."""
    kernel, case = resolve(request)
    return [
        path for path in (request.directory, request.program, *kernel.programs(case)) if path and "/" in path
    ]


def find_program(request: Request) -> Path | None:
    """None if the kernel is built in. Raises ``InputError`` if its program is not on this host."""
    kernel, case = resolve(request)
    names = kernel.programs(case)
    if not names or (program := _locate(names, request.program)):
        return program if names else None
    if request.program and not Path(request.program).expanduser().is_dir():
        raise InputError(f'the kernel {kernel.name} cannot run "{request.program}": no such executable.')
    if "/" in names[0]:
        raise InputError(f'the kernel {kernel.name} cannot run "{names[0]}": no such executable.')
    where = f"in {request.program}" if request.program else "on the PATH"
    advice = f"Load its module, or give its path with --program. {kernel.source}".rstrip()
    raise InputError(f"the kernel {kernel.name} found no {' or '.join(names)} {where}. {advice}")


def _locate(names: tuple[str, ...], given: str | None) -> Path | None:
    folders = None
    if given and (place := Path(given).expanduser()).is_dir():
        # OSU installs each program two folders down.
        folders = os.pathsep.join(map(str, (place, *place.glob("*/"), *place.glob("mpi/*/"))))
    elif given:
        names = (given,)
    # Links are left as they are, since a program may act on the name that it is called by.
    found = (shutil.which(os.path.expanduser(name), path=folders) for name in names)  # noqa: PTH111
    return next((Path(path).absolute() for path in found if path), None)


def resolve(request: Request) -> tuple[Kernel, Case]:
    """Touches no file. Raises ``InputError`` for a request that could not run anywhere."""
    kernel = _kernel_of(request)
    if request.directory == "" or (kernel.storage and not request.directory):
        raise InputError(f"the kernel {kernel.name} needs a directory. Name one with --dir.")
    for flag, limit in (("--time-limit", request.time_limit), ("--max-bytes", request.max_bytes)):
        if limit is not None and not limit > 0:
            raise InputError(f"{flag} must be more than zero.")
    case = _case_of(kernel, request)
    kernel.check_request(case)
    return kernel, case


def _kernel_of(request: Request) -> Kernel:
    if request.custom and request.kernel in KERNELS:
        raise InputError(f'"{request.kernel}" is a built-in kernel. Give your own another name.')
    if request.custom:
        return CustomKernel(request.kernel, request.custom)
    if request.kernel.lower() not in KERNELS:
        raise InputError(f'there is no kernel "{request.kernel}". {suggest(request.kernel, KERNELS)}')
    return KERNELS[request.kernel.lower()]


def _case_of(kernel: Kernel, request: Request) -> Case:
    settings = read_settings(kernel.name, kernel.parameters, request.parameters, request.quick)
    changed = {
        name: value
        for name, value in settings.items()
        if value != kernel.parameters[name].usual(request.quick) and kernel.parameters[name].changes_work
    }
    ranks, is_quick = _ranks_of(kernel, request), request.quick and kernel.has_quick_size
    subject = Subject(
        kernel=kernel.name,
        resource=request.resource,
        file_system=os.path.normpath(request.directory) if kernel.storage and request.directory else "",
        nodes=request.nodes,
        ranks=ranks,
        parameters=changed | ({"input": "quick"} if is_quick else {}),
    )
    time_limit = request.time_limit or (_QUICK_TIME_LIMIT if is_quick else _TIME_LIMIT)
    return Case(request, subject, request.nodes, ranks, settings, time_limit)


def _ranks_of(kernel: Kernel, request: Request) -> int:
    nodes, ranks, named = request.nodes, request.ranks, ranks_named_by(request.launcher)
    if nodes < 1:
        raise InputError(f"--nodes must be at least 1, not {nodes}.")
    if ranks is None:
        ranks = named or max(nodes, kernel.least_ranks)
    if ranks < kernel.least_ranks:
        raise InputError(f"the kernel {kernel.name} needs --ranks {kernel.least_ranks} or more, not {ranks}.")
    if ranks % nodes:
        fitting = nodes * (ranks // nodes + 1)
        raise InputError(
            f"--ranks counts the ranks of all nodes, and {ranks} cannot be dealt evenly to {nodes}. "
            f"Try --ranks {fitting}."
        )
    used = kernel.ranks_for(nodes, ranks)
    if named and named != used:
        raise InputError(
            f"the launcher starts {named} ranks, but the kernel {kernel.name} is to run on {used}. "
            "Leave the number out of the launcher."
        )
    return used

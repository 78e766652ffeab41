"""Chooses how to get past the caches. A choice other than O_DIRECT comes with its reason."""

import mmap
from collections.abc import Sequence

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._features.probe.options import ParsedOptions, Step
from longpole._worker.directory_jobs import Survey

_SECTOR = 512


def choose_bypass(cycle: Sequence[Step], options: ParsedOptions, survey: Survey) -> tuple[str, list[Caveat]]:
    cycle = [step for step in cycle if step.needs_bypass]
    if not cycle:
        return "none", []
    if all(step.api != "posix" for step in cycle):
        return "fsync", []
    if options.bypass == "direct":
        # Many devices take any number of sectors, so one who asks may try.
        if obstacle := _obstacle_to_direct(cycle, survey, _SECTOR):
            raise InputError(f"--bypass direct cannot work: {obstacle}. Try --bypass fsync.")
    elif options.bypass == "auto":
        if obstacle := _obstacle_to_direct(cycle, survey, mmap.PAGESIZE):
            message = f"caches are bypassed by fsync and eviction, because {obstacle}."
            return "fsync", [Caveat("bypass_fallback", message)]
        return "direct", []
    return options.bypass, []


def _obstacle_to_direct(cycle: Sequence[Step], survey: Survey, alignment: int) -> str | None:
    for place in survey.targets:
        if place.accepts_direct is False:
            return f"{place.path} refuses O_DIRECT"
    if any(step.api != "posix" for step in cycle):
        return "MPI-IO has no portable O_DIRECT, and the interfaces should be treated alike"
    for size in (share for step in cycle for share in step.shares):
        if size % alignment:
            return f"O_DIRECT needs a multiple of {alignment:,} bytes, and {size:,} is not one"
    return None

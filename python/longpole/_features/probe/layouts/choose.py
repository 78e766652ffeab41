"""Decides where a run's files go, and learns their layout where the file system has one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.units import format_size
from longpole._features.probe.footprint import longest_file
from longpole._features.probe.layouts import beegfs, cephfs, client, glusterfs, lustre
from longpole._features.probe.layouts.lustre_directories import Arrangement
from longpole._features.probe.layouts.of_jobs import DEFAULT
from longpole._features.probe.layouts.placement import Placement, Target
from longpole._features.probe.layouts.striping import Striping, system_of
from longpole._features.probe.layouts.tools import ToolError, ToolHung, Tools, make_trial
from longpole._features.probe.options import ParsedOptions, Step
from longpole._worker.directory_jobs import Place, RemoveTrials, Survey
from longpole._worker.session import WorkerSession

_READERS = {"lustre": lustre.read_file, "beegfs": beegfs.read_file, "cephfs": cephfs.read_file}

# What the user did not ask for is not worth a long wait.
_OPTIONAL_SECONDS = 10.0
# Together they are faster than any one client.
_OSTS_PER_HOST = 16


def place_files(
    directory: Path, cycle: Sequence[Step], options: ParsedOptions, survey: Survey, session: WorkerSession
) -> Placement:
    tools, world = Tools(min(session.timeout, _OPTIONAL_SECONDS), session.stop), session.world
    on_lustre = _system(survey.targets[0]) == "lustre"
    placement, caveats = None, []
    if options.osts and _system(survey.targets[0]) == "glusterfs":
        try:
            unhurried = Tools(session.timeout, session.stop)
            placement = glusterfs.place(directory, cycle, options.osts, unhurried, session, options.dry_run)
            cycle = placement.cycle
        except (ToolError, ToolHung) as cause:
            if not options.pins_if_possible:
                raise
            caveats.append(Caveat("layout_not_set", f"the bricks cannot be told apart: {cause}"))
    elif any(step.native_stripes for step in cycle):
        if not on_lustre:
            raise InputError(
                f"{directory} is on {survey.targets[0].mount.filesystem}, and --osts and --stripe-count set "
                "layouts only on Lustre. Name a directory on each server with --target instead."
            )
        try:
            files = max(step.concurrency for step in cycle if step.moves_data)
            unhurried = Tools(session.timeout, session.stop)
            placement = Arrangement(directory, options, unhurried, session).place(cycle, files)
        except lustre.Forbidden as ban:
            caveats.append(Caveat("layout_not_set", f"{ban} The default layout is measured instead."))
            cycle = [step.striped(None, None) for step in cycle]
        cycle = list(dict.fromkeys(placement.cycle if placement else cycle))
    elif (job := options.job_layouts) and not options.targets:
        layouts = job.for_steps(cycle)
        directories, caveats = job.directories(
            layouts.values(), directory, survey.targets[0], session, options.dry_run
        )
        if directories[DEFAULT] != directory:
            own = {step: directories[layout] for step, layout in layouts.items()}
            placement = _in_directories(own, cycle, options, tools, session)
            cycle = placement.cycle
    elif options.pins_if_possible and on_lustre and not options.targets:
        try:
            files = max(_OSTS_PER_HOST * len(world.hosts), len(world.ranks)) if world else _OSTS_PER_HOST
            placement = Arrangement(directory, options, tools, session).place(cycle, files)
            cycle = placement.cycle
        except (ToolError, ToolHung) as cause:
            caveats.append(Caveat("layout_not_set", f"the OSTs cannot be told apart: {cause}"))
    if placement:
        placement = replace(placement, cycle=list(cycle))
    else:
        targets = [Target(directory / name, name) for name in options.targets] or [Target(directory, ".")]
        placement = _with_defaults(Placement(list(cycle), targets), options, survey, tools, session)
    placement = replace(placement, caveats=(*caveats, *placement.caveats))
    if "glusterfs" in map(_system, survey.targets):
        placement = replace(placement, longest_inline=glusterfs.LONGEST_INLINE)
    placement = replace(placement, buffers_reads=any(map(_is_moosefs, survey.targets)))
    return _with_client(placement, survey.targets[0], tools) if on_lustre else placement


def _with_client(placement: Placement, place: Place, tools: Tools) -> Placement:
    """What this client of Lustre does with requests that are not direct."""
    settings, caveats = dict(placement.settings), list(placement.caveats)
    with suppress(ToolError, ToolHung):
        settings["lustre"] = lustre.client_version(tools)
    thresholds = client.hybrid_thresholds(place.mount.source)
    kept = [step for step in placement.cycle if step.cache == "keep" and step.op in thresholds]
    if ops := dict.fromkeys(step.op for step in kept if step.size >= thresholds[step.op]):
        sent = " and ".join(f"{op}s of {format_size(thresholds[op])} or more" for op in ops)
        settings["sent_direct"] = sent
        message = f"Lustre's hybrid I/O sends {sent} past the cache, as it does for any program."
        caveats.append(Caveat("hybrid_io", message, "To measure the cache, use a smaller --size."))
    reads_ahead = client.ignores_advice(settings.get("lustre", ""))
    return replace(placement, settings=settings, caveats=tuple(caveats), reads_ahead=reads_ahead)


def _system(place: Place) -> str:
    return system_of(place.mount.filesystem)


def _is_moosefs(place: Place) -> bool:
    return place.mount.filesystem == "fuse.mfs" or place.mount.source.startswith("mfs#")


def _with_defaults(
    placement: Placement, options: ParsedOptions, survey: Survey, tools: Tools, session: WorkerSession
) -> Placement:
    """Records the layouts that new files get in the targets."""
    readers = [_READERS.get(_system(place)) for place in survey.targets]
    if options.dry_run or not any(readers):
        return placement
    try:
        found = {
            number: read(tools, make_trial(session, target.directory, "default", file=True))
            for number, (read, target) in enumerate(zip(readers, placement.targets, strict=True))
            if read
        }
    except (ToolError, ToolHung) as cause:
        return replace(placement, caveats=(Caveat("layout_unknown", f"the layout is not recorded: {cause}"),))
    finally:
        session.run_here(RemoveTrials())  # The run's own directory may have the same name.
    settings = {f"layout_{number}" if options.targets else "layout": str(found[number]) for number in found}
    if not all(readers):
        return replace(placement, settings=settings)
    ranks = len(session.world.ranks) if session.world else max(step.concurrency for step in placement.cycle)
    cycle = [_as_found(step, options, ranks, list(found.values())) for step in placement.cycle]
    return replace(placement, cycle=cycle, settings=settings)


def _in_directories(
    own: Mapping[Step, Path],
    cycle: Sequence[Step],
    options: ParsedOptions,
    tools: Tools,
    session: WorkerSession,
) -> Placement:
    """Each step has its ``own`` directory, which others may share."""
    found = {directory: lustre.read_default(tools, directory) for directory in dict.fromkeys(own.values())}
    spans = {directory: range(number, number + 1) for number, directory in enumerate(found)}
    ranks = len(session.world.ranks) if session.world else max(step.concurrency for step in cycle)
    steps = {step: _as_found(step, options, ranks, [found[own[step]]]) for step in own}
    return Placement(
        [steps[step] for step in cycle],
        [Target(directory, ".") for directory in found],
        {steps[step]: spans[own[step]] for step in own},
        {"layout": " | ".join(dict.fromkeys(map(str, found.values())))},
    )


def _as_found(step: Step, options: ParsedOptions, ranks: int, layouts: Sequence[Striping]) -> Step:
    """A step has stripes only if all of every file of it has the same."""
    if options.file_life(step) == "existing":
        return step
    if not step.moves_data or step.is_split or (step.api != "posix" and options.hints_set_layout):
        return step
    extents = [layout.uniform(longest_file(step, options, ranks)) for layout in layouts]
    stripes, *others = {
        (step.stripes_touched(one.count, one.size, options.shared_file), one.size) if one else (None, None)
        for one in extents
    }
    return step if others else step.striped(*stripes)

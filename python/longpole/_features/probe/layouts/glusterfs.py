"""GlusterFS, which puts a file on the brick that its directory and a hash of its name select.

In a directory whose name ends in ``-brick``, the worker gives all files names of one hash. So pinning is
making such directories until each brick has one.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.sample_file import OstFacts
from longpole._base.wording import listing
from longpole._features.probe.layouts.osts import OstChoice, ranges
from longpole._features.probe.layouts.placement import Placement, Target
from longpole._features.probe.layouts.tools import ToolError, Tools, make_trial
from longpole._features.probe.options import Step
from longpole._worker.session import WorkerSession

Subvolume = tuple[tuple[str, str], ...]
"""What holds a file: the server and path of one brick, or of each replica's."""

LONGEST_INLINE = 64 * 2**10
"""The default limit of quick-read."""

# Only root may read the better known trusted.glusterfs.pathinfo.
_PATH_INFO = "glusterfs.pathinfo"
_BRICK = re.compile(r"<POSIX\((.*?)\):(.*?):/")
# Times the number of bricks. A brick of the usual size is then missed with a chance of exp(-15).
_TRIES = 15


def parse_path_info(text: str) -> list[Subvolume]:
    """Sorted, since the bricks answer in any order."""
    replicas = [_BRICK.findall(part) for part in text.split("<REPLICATE:")[1:]]
    groups = replicas or [[brick] for brick in _BRICK.findall(text)]
    if not groups or not all(groups):
        raise ToolError(f"GlusterFS named no brick: {text[:200]!r}.")
    return sorted(tuple(sorted((server, path) for path, server in group)) for group in groups)


def place(
    directory: Path,
    cycle: Sequence[Step],
    choice: OstChoice,
    tools: Tools,
    session: WorkerSession,
    dry_run: bool,
) -> Placement:
    if any(step.stripe_size or (step.stripe_count or 1) > 1 for step in cycle):
        raise InputError("GlusterFS has no stripes to set. Leave out --stripe-count and --stripe-size.")
    subvolumes = _subvolumes(tools, directory)
    chosen = choice.pick(list(choice.candidates(dict.fromkeys(range(len(subvolumes))))), None)
    pinned = (
        dict.fromkeys(chosen, directory) if dry_run else _pin(directory, subvolumes, chosen, tools, session)
    )
    targets = [Target(pinned[index], str(index)) for index in sorted(pinned)]
    settings = {"osts": ranges(sorted(pinned))}
    for index in sorted(pinned):
        settings |= _facts(subvolumes[index]).as_settings(index)
    caveats = []
    if missed := [_bricks(subvolumes[index]) for index in chosen if index not in pinned]:
        message = f"no new file went to {listing(missed, 8)}, which may be full, small or down."
        caveats.append(Caveat("osts_left_out", message))

    steps = list(dict.fromkeys(step.striped(None, None) for step in cycle))
    for_data, for_metadata = range(len(targets)), range(len(targets), len(targets) + 1)
    if not all(step.moves_data for step in steps):
        targets.append(Target(directory if dry_run else make_trial(session, directory, "metadata"), "."))
    spans = {step: for_data if step.moves_data else for_metadata for step in steps}
    return Placement(steps, targets, spans, settings, tuple(caveats))


def _subvolumes(tools: Tools, directory: Path) -> list[Subvolume]:
    try:
        [text] = tools.attribute(_PATH_INFO, directory)
    except ToolError as error:
        raise ToolError(f"{error} A dispersed volume does not tell users its bricks.") from None
    return parse_path_info(text)


def _pin(
    parent: Path, subvolumes: list[Subvolume], chosen: Collection[int], tools: Tools, session: WorkerSession
) -> dict[int, Path]:
    wanted, pinned = {subvolumes[index]: index for index in chosen}, dict[int, Path]()
    for attempt in range(_TRIES * len(subvolumes)):
        trial = make_trial(session, parent, f"{attempt}-brick", file=True)
        [found] = _holders(tools, trial)
        if found in wanted:
            if not pinned:
                _require_one_hash(tools, trial)
            pinned[wanted.pop(found)] = trial.parent
        if not wanted:
            break
    if not pinned:
        raise ToolError("no new file went to a chosen brick.")
    return pinned


def _require_one_hash(tools: Tools, trial: Path) -> None:
    others = [trial.with_name(f"{trial.name}-{number}") for number in range(12)]
    tools.run("touch", "--", *others, name="touch").checked()
    if len(_holders(tools, trial, *others)) > 1:
        raise ToolError(
            "files cannot be kept on one brick, as the volume has its own cluster.rsync-hash-regex."
        )


def _holders(tools: Tools, *files: Path) -> set[Subvolume]:
    return {parse_path_info(text)[0] for text in tools.attribute(_PATH_INFO, *files)}


def _bricks(subvolume: Subvolume) -> str:
    return " + ".join(f"{server}:{path}" for server, path in subvolume)


def _facts(subvolume: Subvolume) -> OstFacts:
    (server, path), *replicas = subvolume
    return (
        OstFacts(f"bricks {_bricks(subvolume)}", None, ())
        if replicas
        else OstFacts(f"brick {path}", server, ())
    )

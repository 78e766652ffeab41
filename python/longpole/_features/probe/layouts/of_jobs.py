"""A traced job's layouts on Lustre: noted in its trace, and given to the files that stand for it."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec

from longpole._base.arguments import whole
from longpole._base.errors import InputError
from longpole._base.files import StrPath, write_whole
from longpole._base.options import Options, option
from longpole._base.results import Caveat
from longpole._base.units import parse_size
from longpole._features.probe.layouts import lustre
from longpole._features.probe.layouts.striping import Extent, Striping, system_of
from longpole._features.probe.layouts.tools import ToolError, ToolHung, Tools, make_trial
from longpole._process.signals import StopSignal
from longpole._store.environment import mount_of
from longpole._worker.directory_jobs import Place, RemoveTrials
from longpole._worker.session import WorkerSession

_MANIFEST = "trace.json"
_MOST_FILES = 64
_LOOKUP_SECONDS = 10.0


class _FileLayout(msgspec.Struct):
    path: str
    bytes_moved: int
    extents: Annotated[tuple[Extent, ...], msgspec.Meta(min_length=1)]


class _Manifest(msgspec.Struct):
    layouts: tuple[_FileLayout, ...] = ()


def note_layouts(trace: Path, files: Iterable[tuple[str, int]]) -> None:
    """``files`` are paths and the bytes moved. Only the busiest are asked for their layouts."""
    tools, found = Tools(_LOOKUP_SECONDS, StopSignal()), []
    with suppress(ToolHung):
        for path, moved in sorted((file for file in files if file[1]), key=lambda file: -file[1])[
            :_MOST_FILES
        ]:
            if system_of(mount_of(Path(path)).get("file system type", "")) == "lustre":
                with suppress(ToolError):
                    found.append(_FileLayout(path, moved, lustre.read_file(tools, Path(path)).extents))
    if found:
        manifest = json.loads((trace / _MANIFEST).read_bytes()) | {"layouts": msgspec.to_builtins(found)}
        write_whole(trace / _MANIFEST, json.dumps(manifest, indent=2) + "\n")


@dataclass(frozen=True, kw_only=True)
class LayoutOptions(Options):
    stripe_count: int | None = option(
        "K",
        "On Lustre, give files so many stripes; -1 is all OSTs, 0 is DIR's layout.  [default: as traced]",
        check=whole(-1, 2000),
    )
    stripe_size: int | str | None = option("SIZE", "Bytes in each of those stripes.  [default: Lustre's]")


@dataclass(frozen=True)
class JobLayout:
    striping: Striping
    share: float | None
    """Of the bytes moved in files whose layouts are known. None if the user chose it."""

    @classmethod
    def of(cls, trace: StrPath, options: LayoutOptions) -> "JobLayout | None":
        """The user's choice, or else the layout through which the job moved most bytes."""
        size = 0 if options.stripe_size is None else parse_size(options.stripe_size)
        if size and not options.stripe_count:
            raise InputError("--stripe-size needs a --stripe-count other than 0.")
        if options.stripe_count is not None:
            lustre.WantedLayout(options.stripe_count, size)  # It refuses an impossible size.
            return (
                cls(Striping((Extent(options.stripe_count, size),)), None) if options.stripe_count else None
            )
        moved = Counter[Striping]()
        for file in _noted(Path(trace, _MANIFEST)):
            moved[_portable(file.extents)] += file.bytes_moved
        return next((cls(one, count / moved.total()) for one, count in moved.most_common(1) if count), None)

    def directory(
        self, parent: Path, place: Place, session: WorkerSession, dry_run: bool
    ) -> tuple[Path, list[Caveat]]:
        """A private directory in which new files get this layout, or else ``parent``."""
        if system_of(place.mount.filesystem) != "lustre":
            if self.share is None:
                raise InputError(f"{parent} is on {place.mount.filesystem}, and --stripe-count needs Lustre.")
            return parent, [Caveat("layout_not_set", f"the job's layout, {self.striping}, needs Lustre.")]
        if dry_run:
            return parent, []
        tools = Tools(session.timeout, session.stop)
        try:
            lustre.check_allowed(tools, make_trial(session, parent, "permission") / "trial.longpole")
            directory = make_trial(session, parent, "job")
            lustre.set_components(tools, directory, self.striping)
            granted = lustre.read_file(tools, make_trial(session, parent, "job", file=True))
        except ToolError as refusal:
            if self.share is None:
                raise
            session.run_here(RemoveTrials())  # The run's own directory may have the same name.
            return parent, [
                Caveat("layout_not_set", f"the job's layout, {self.striping}, is not used: {refusal}")
            ]
        if self.share is None:
            return directory, [Caveat("layout_set", f"the files have the layout {granted}.")]
        message = f"the files have the layout {granted}, after the one through which the job moved"
        advice = "For the directory's own, give --stripe-count 0."
        return directory, [Caveat("layout_set", f"{message} {self.share:.0%} of its bytes.", advice)]


def _noted(manifest: Path) -> tuple[_FileLayout, ...]:
    try:
        return msgspec.json.decode(manifest.read_text("utf-8-sig"), type=_Manifest).layouts
    except msgspec.ValidationError as error:
        raise InputError(f"{manifest} is damaged: {error}.") from None
    except (OSError, ValueError):  # It is another tool's trace, or its reader will say what is wrong.
        return ()


def _portable(extents: Iterable[Extent]) -> Striping:
    """Without what belongs to one site, its OSTs and pools, and without further mirrors."""
    kept: list[Extent] = []
    for extent in extents:
        if kept and extent.start != kept[-1].end:
            break
        kept.append(replace(extent, targets=(), pool=None, pattern="raid0" if extent.count else "mdt"))
    return Striping(tuple(kept))

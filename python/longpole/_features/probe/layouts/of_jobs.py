"""A traced job's layouts on Lustre, for the files that stand for its own."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from longpole import _native
from longpole._base.arguments import whole
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.folders import Selection
from longpole._base.options import Options, option
from longpole._base.results import Caveat
from longpole._base.units import parse_size
from longpole._features.probe.layouts import lustre
from longpole._features.probe.layouts.striping import Extent, Striping, system_of
from longpole._features.probe.layouts.tools import ToolError, Tools, make_trial
from longpole._features.probe.options import Step
from longpole._worker.directory_jobs import Place, RemoveTrials
from longpole._worker.session import WorkerSession
from longpole._worker.trace_jobs import Component, Layout

DEFAULT: Layout = ()
"""The directory's own, for files whose layout is not known."""
_MOST_SHOWN = 4


@dataclass(frozen=True, kw_only=True)
class LayoutOptions(Options):
    stripe_count: int | None = option(
        "K",
        "On Lustre, give files so many stripes; -1 is all OSTs, 0 is DIR's layout.  [default: as traced]",
        check=whole(-1, 2000),
    )
    stripe_size: int | str | None = option("SIZE", "Bytes in each of those stripes.  [default: Lustre's]")


class _Use(msgspec.Struct, frozen=True):
    """crates/trace explains the fields."""

    creations: int = 0
    read: Mapping[int, int] = {}
    written: Mapping[int, int] = {}


@dataclass(frozen=True)
class JobLayouts:
    uses: Mapping[Layout, _Use]
    is_traced: bool
    """Or else the user chose one for all files."""

    @classmethod
    def of(cls, trace: StrPath, selection: Selection, options: LayoutOptions) -> "JobLayouts | None":
        size = 0 if options.stripe_size is None else parse_size(options.stripe_size)
        if size and not options.stripe_count:
            raise InputError("--stripe-size needs a --stripe-count other than 0.")
        if options.stripe_count:
            lustre.WantedLayout(options.stripe_count, size)  # It refuses an impossible size.
            return cls({(Component(None, options.stripe_count, size),): _Use()}, is_traced=False)
        uses = _traced(trace, selection) if options.stripe_count is None else {}
        return cls(uses, is_traced=True) if uses else None

    @property
    def of_most_files(self) -> Layout:
        return max(self.uses, key=lambda layout: self.uses[layout].creations)

    def for_steps(self, steps: Sequence[Step]) -> dict[Step, Layout]:
        """For each, the layout through which the requests that it stands for moved most bytes."""
        moved = {(step.op, step.size): Counter[Layout]() for step in steps}
        for layout, use in self.uses.items():
            for op, sizes in (("read", use.read), ("write", use.written)):
                for size, count in sizes.items():
                    for nearest in _nearest(size, (step.size for step in steps if step.op == op)):
                        moved[op, nearest][layout] += count

        def busiest(step: Step) -> Layout:
            # A size that no request is nearest to is that of a sync, which flushes the largest writes.
            sizes = _nearest(step.size, (size for op, size in moved if op == step.op and moved[op, size]))
            return moved[step.op, sizes[0]].most_common(1)[0][0] if sizes else self.of_most_files

        return {step: busiest(step) for step in steps}

    def directories(
        self, layouts: Iterable[Layout], parent: Path, place: Place, session: WorkerSession, dry_run: bool
    ) -> tuple[dict[Layout, Path], list[Caveat]]:
        """Where new files get each layout, and the default, which also stands in for any that is refused."""
        wanted = [layout for layout in dict.fromkeys(layouts) if layout]
        unchanged = dict.fromkeys([DEFAULT, *wanted], parent)
        if wanted and system_of(place.mount.filesystem) != "lustre":
            if not self.is_traced:
                raise InputError(f"{parent} is on {place.mount.filesystem}, and --stripe-count needs Lustre.")
            return unchanged, [_not_set(wanted, "that needs Lustre.")]
        if dry_run or not wanted:
            return unchanged, []
        try:
            return self._make(wanted, parent, session)
        except ToolError as refusal:
            if not self.is_traced:
                raise
            session.run_here(RemoveTrials())  # The run's own directory may have the same name.
            return unchanged, [_not_set(wanted, str(refusal))]

    def _make(
        self, layouts: Sequence[Layout], parent: Path, session: WorkerSession
    ) -> tuple[dict[Layout, Path], list[Caveat]]:
        tools = Tools(session.timeout, session.stop)
        lustre.check_allowed(tools, make_trial(session, parent, "permission") / "trial.longpole")
        pool = lustre.read_default(tools, parent).pool
        directories = dict.fromkeys([DEFAULT, *layouts], make_trial(session, parent, "default"))
        granted, caveats = [], []
        for number, layout in enumerate(layouts):
            name = f"job-{number}"
            try:
                directory = make_trial(session, parent, name)
                lustre.set_components(tools, directory, _striping(layout), pool)
                granted.append(lustre.read_file(tools, make_trial(session, parent, name, file=True)))
                directories[layout] = directory
            except ToolError as refusal:
                if not self.is_traced:
                    raise
                caveats.append(_not_set([layout], str(refusal)))
        if granted:
            whose = "the job's layouts" if self.is_traced else "the layout"
            advice = "For the directory's own, give --stripe-count 0." if self.is_traced else None
            caveats.append(Caveat("layout_set", f"the files have {whose}: {_listed(granted)}.", advice))
        return directories, caveats


def _traced(trace: StrPath, selection: Selection) -> dict[Layout, _Use]:
    try:
        listed = _native.trace_layouts(os.fsdecode(trace), json.dumps(selection))
    except _native.BadTrace:  # It is another tool's trace, or its reader will say what is wrong.
        return {}
    return dict(msgspec.json.decode(listed, type=list[tuple[Layout, _Use]]))


def _nearest(size: int, others: Iterable[int]) -> list[int]:
    """One, or none if there are no others."""
    return sorted(others, key=lambda other: abs(math.log(other / size)))[:1]


def _striping(layout: Layout) -> Striping:
    extents, start = [], 0
    for part in layout:
        pattern = ("raid0,overstriped" if part.overstriped else "raid0") if part.count else "mdt"
        extents.append(Extent(part.count, part.size, pattern=pattern, start=start, end=part.end))
        start = part.end or 0
    return Striping(tuple(extents))


def _listed(stripings: Sequence[Striping]) -> str:
    return " | ".join(map(str, stripings[:_MOST_SHOWN])) + " | and more" * (len(stripings) > _MOST_SHOWN)


def _not_set(layouts: Sequence[Layout], cause: str) -> Caveat:
    listed = _listed([_striping(layout) for layout in layouts])
    return Caveat("layout_not_set", f"files do not get the job's layout ({listed}): {cause}")

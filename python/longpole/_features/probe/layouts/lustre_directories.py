"""On Lustre, gives each layout that a run needs a directory, which its files inherit it from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.units import format_size
from longpole._features.probe.layouts import client, lustre
from longpole._features.probe.layouts.lustre import WantedLayout
from longpole._features.probe.layouts.osts import OstChoice, ranges
from longpole._features.probe.layouts.placement import SEVERAL, Placement, Target
from longpole._features.probe.layouts.striping import Extent
from longpole._features.probe.layouts.tools import ToolError, Tools, make_trial
from longpole._features.probe.options import ParsedOptions, Step
from longpole._worker.session import WorkerSession

Stripes = tuple[int, int | None]
"""A count, and a size if it is known."""


@dataclass(frozen=True)
class _Grant:
    stripes: Stripes
    span: range


class Arrangement:
    """In a dry run nothing is made, and every wish is taken to be granted."""

    def __init__(self, directory: Path, options: ParsedOptions, tools: Tools, session: WorkerSession) -> None:
        self._directory, self._options, self._tools, self._session = directory, options, tools, session
        self._numbers = count()
        self._targets: list[Target] = []
        self._caveats: list[Caveat] = []
        self._listed: dict[int, lustre.Ost] = {}
        self._too_small: dict[int, int] = {}
        """Sizes of requests that do not reach all stripes, with the stripe size."""
        self._used: set[int] = set()
        self._left_out: dict[int, str] = {}

    def place(self, cycle: Sequence[Step], files: int) -> Placement:
        """Without ``--osts``, single stripes get an OST for each of so many ``files``."""
        default = lustre.read_default(self._tools, self._directory)
        usual = self._servers_choice() or next(
            (one for one in default.extents if one.count), default.extents[0]
        )
        first = next(iter(usual.targets), None)
        cycle = [self._narrowed(step, usual.size) for step in cycle]
        wanted = dict.fromkeys(_stripes(step) for step in cycle if step.moves_data)
        # A file of one stripe is always pinned, so that its samples can name the OST.
        choice = self._options.osts or OstChoice(most=1 if self._options.shared_file else files)
        pinned = [stripes for stripes in wanted if self._options.osts or stripes[0] == 1]
        osts = self._choose(choice, default.pool, first) if pinned else []
        grants = {
            stripes: self._grant(
                stripes,
                self._pins(stripes, osts)
                if stripes in pinned
                else [WantedLayout(*stripes, pool=default.pool)],
            )
            for stripes in wanted
        }
        steps, spans = self._steps(cycle, grants)
        settings = {"layout": str(default), "osts": ranges(sorted(self._used))}
        used = {index: self._listed[index] for index in sorted(self._used)}
        for index, facts in client.facts_of(used, self._tools).items():
            settings |= facts.as_settings(index)
        return Placement(steps, self._targets, spans, settings, (*self._remarks(), *self._caveats))

    def _narrowed(self, step: Step, usual_size: int) -> Step:
        """A file gets no more stripes than a request touches, or the others would be named and never used."""
        if not step.stripe_count or self._options.shared_file:
            return step
        size = step.stripe_size or usual_size or step.size
        touched = step.stripes_touched(step.stripe_count, size, shared_file=False)
        if touched < step.stripe_count:
            self._too_small[step.size] = size
        return step.striped(touched, step.stripe_size)

    def _servers_choice(self) -> Extent | None:
        """Its stripe size, and the OST that it would use next. To start there spreads everyone's probes."""
        if self._options.dry_run:
            return None
        # The worker removes only what is named like this.
        file = make_trial(self._session, self._directory, "permission") / "trial.longpole"
        lustre.check_allowed(self._tools, file)
        return lustre.read_file(self._tools, file).extents[0]

    def _choose(self, choice: OstChoice, pool: str | None, first: int | None) -> list[int]:
        # Pools tend to differ in hardware, so only a list of indices may mix them.
        self._listed = lustre.list_osts(self._tools, self._directory, None if choice.indices else pool)
        candidates = choice.candidates({index: ost.obstacle for index, ost in self._listed.items()})
        self._left_out |= {index: reason for index, reason in candidates.items() if reason}
        osts = choice.pick([index for index in candidates if index not in self._left_out], first)
        if not osts:
            raise ToolError(f"no OST can take a new file: {self._reasons()}.")
        if self._options.osts and choice.turn is None and len(osts) < (choice.most or 0):
            self._caveats.append(
                Caveat("layout_differs", f"only {len(osts)} OSTs can be used, not {choice.most}.")
            )
        return osts

    def _pins(self, stripes: Stripes, osts: Sequence[int]) -> list[WantedLayout]:
        """The OSTs in groups of the stripe count. The last group is filled up from the first."""
        width = stripes[0]
        if width > len(osts):
            raise InputError(f"--stripe-count {width} needs as many OSTs, and --osts gives {len(osts)}.")
        if self._options.shared_file and width < len(osts):
            raise InputError("a shared file has one layout, so --osts must give exactly --stripe-count OSTs.")
        starts = range(0, len(osts), width)
        return [WantedLayout(*stripes, tuple([*osts, *osts][start : start + width])) for start in starts]

    def _grant(self, stripes: Stripes, wishes: Sequence[WantedLayout]) -> _Grant:
        start, granted = len(self._targets), stripes
        for wish in wishes:
            try:
                directory, extent = self._try(wish)
            except ToolError as refusal:
                if not wish.osts:
                    raise
                self._left_out |= dict.fromkeys(wish.osts, lustre.why_refused(refusal))
                continue
            granted = (extent.count, extent.size) if extent else stripes
            self._used.update(wish.osts)
            name = str(wish.osts[0]) if len(wish.osts) == 1 else SEVERAL
            self._targets.append(Target(directory, name, (granted[0], wish.osts)))
        if start == len(self._targets):
            raise ToolError(f"no file could be pinned: {self._reasons()}.")
        for flag, asked, given in zip(("--stripe-count", "--stripe-size"), stripes, granted, strict=True):
            if asked and asked != given:
                message = f"Lustre granted {given} for {flag} {asked}. The samples record what was granted."
                self._caveats.append(Caveat("layout_differs", message))
        return _Grant(granted, range(start, len(self._targets)))

    def _try(self, wish: WantedLayout) -> tuple[Path, Extent | None]:
        if self._options.dry_run:
            return self._directory, None
        name = f"layout-{next(self._numbers)}"
        directory = make_trial(self._session, self._directory, name)
        lustre.set_default(self._tools, directory, wish)
        striping = lustre.read_file(self._tools, make_trial(self._session, self._directory, name, file=True))
        extent, *others = striping.extents
        if others or extent.count < 1:
            raise ToolError(f"Lustre gave a new file the layout {striping} instead.")
        if wish.osts and set(extent.targets) != set(wish.osts):
            raise ToolError("Lustre put a new file elsewhere.")
        return directory, extent

    def _steps(
        self, cycle: Sequence[Step], grants: dict[Stripes, _Grant]
    ) -> tuple[list[Step], dict[Step, range]]:
        for_metadata = range(len(self._targets), len(self._targets) + 1)
        if not all(step.moves_data for step in cycle):
            dry_run, parent = self._options.dry_run, self._directory
            self._targets.append(
                Target(parent if dry_run else make_trial(self._session, parent, "metadata"), ".")
            )
        # Wishes that were granted alike become one.
        by_grant = {grant.stripes: grant.span for grant in reversed(grants.values())}
        steps = [step.striped(*grants[_stripes(step)].stripes) if step.moves_data else step for step in cycle]
        spans = [by_grant[_stripes(step)] if step.moves_data else for_metadata for step in steps]
        steps = list(map(self._as_touched, steps))
        return steps, dict(zip(reversed(steps), reversed(spans), strict=True))

    def _as_touched(self, step: Step) -> Step:
        """A shared file keeps its layout, though a round may not reach all of it."""
        if not (step.stripe_count and step.stripe_size):
            return step
        touched = step.stripes_touched(step.stripe_count, step.stripe_size, self._options.shared_file)
        if touched < step.stripe_count:
            self._too_small[step.size] = step.stripe_size
        return step.striped(touched, step.stripe_size)

    def _reasons(self) -> str:
        by_reason = defaultdict(list)
        for index, reason in sorted(self._left_out.items()):
            by_reason[reason].append(index)
        shown = [f"{ranges(indices)} ({reason})" for reason, indices in by_reason.items()]
        return "; ".join(shown[:8]) + "; and more" * (len(shown) > 8)

    def _remarks(self) -> Iterator[Caveat]:
        if self._left_out:
            yield Caveat("osts_left_out", f"these OSTs are left out: {self._reasons()}.")
        if self._too_small:
            size, stripe = map(format_size, max(self._too_small.items()))
            yield Caveat(
                "stripes_untouched",
                f"requests of up to {size} do not reach every stripe of {stripe}. "
                "The samples record how many they touch.",
                "To use them all, give a larger --size or a smaller --stripe-size.",
            )


def _stripes(step: Step) -> Stripes:
    return step.stripe_count or 1, step.stripe_size

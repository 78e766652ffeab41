"""``report``: every page that can be reached from the overview, written to a folder."""

from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from pathlib import Path

import numpy as np

from longpole._base.options import takes
from longpole._base.results import Caveat, Result
from longpole._base.times import parse_moment
from longpole._dashboard import addresses
from longpole._dashboard.folder import Folder
from longpole._dashboard.options import SiteOptions
from longpole._dashboard.site import Site
from longpole._dashboard.snapshot import Kernel, Snapshot, open_store
from longpole._dashboard.view import Excerpt
from longpole._store.archive import DamagedError

NEIGHBOURS = 2
"""On each side of an event's first run."""


@dataclass(frozen=True, kw_only=True)
class Report(Result):
    index: Path
    pages: int
    files: int
    removed: int
    """Files of an earlier site that this one no longer has."""
    regressions: int
    warnings: tuple[Caveat, ...]


@takes(SiteOptions)
def report(options: SiteOptions) -> Report:
    """Writes the dashboard into the folder ``out``, as a site that needs no server and no network.

    Every run is in the charts. ``max_runs`` of them, and those at which events began, also get a page.
    Each kernel is compared before and after each of its events, and each time in ``split_at``.
    """
    split_at = options.split_at
    moments = [parse_moment(at) for at in ([split_at] if isinstance(split_at, datetime | str) else split_at)]
    opened = open_store(options.store)
    folder = Folder(Path(options.out))
    folder.require_free(addresses.overview())
    site = Site(opened)
    snapshot = site.snapshot
    site.excerpt = Excerpt(_runs_with_pages(snapshot, options.max_runs), moments)
    warnings = list(snapshot.warnings)
    waiting = [addresses.run(id) for id in site.excerpt.runs] + [addresses.overview()]
    seen = set(waiting)
    while waiting:
        address = waiting.pop()
        try:
            document = site.get(address)
        except DamagedError as error:
            warnings.append(Caveat("damaged_file", str(error), "Its runs' pages say so."))
            document = site.problem(address, "The store cannot be read", str(error))
        folder.write(address, document.content)
        waiting += set(document.links) - seen
        seen.update(document.links)
    if (left_out := sum(each.judgement.runs for each in snapshot.kernels) - len(site.excerpt.runs)) > 0:
        message = f"{left_out:,} runs are in the charts, but have no page of their own."
        warnings.append(Caveat("runs_left_out", message, "For more, raise --max-runs."))
    return Report(
        index=Path(options.out) / addresses.overview(),
        pages=sum(name.endswith(".html") for name in folder.written),
        files=len(folder.written),
        removed=folder.remove_stale(),
        regressions=sum(event.state == "open" for event in snapshot.events),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _runs_with_pages(snapshot: Snapshot, most: int) -> set[str]:
    """What someone will look for comes first. Kernels take turns, so that a frequent one leaves room."""
    turns = zip_longest(*map(_most_wanted, snapshot.kernels))
    ranked = sorted((one for turn in turns for one in turn if one), key=lambda one: one[0])
    firsts = (event.run for event in snapshot.events)
    return {id for id in (*(id for _, id in ranked[:most]), *firsts) if id}


def _most_wanted(kernel: Kernel) -> list[tuple[int, str | None]]:
    """Each run, with its rank: the last and the neighbours of events, the bad, the extreme, and the rest."""
    timeline = kernel.judgement.timeline
    ranks = np.full(len(timeline.ids), 3)
    ranks[[extreme.index for series in kernel.series for extreme in series.extremes]] = 2
    ranks[timeline.failed | timeline.suspect] = 1
    for event in kernel.events:
        first = event.members[0].index
        ranks[max(first - NEIGHBOURS, 0) : first + NEIGHBOURS + 1] = 0
    ranks[-1] = 0
    return sorted(zip(ranks[::-1].tolist(), timeline.ids[::-1], strict=True), key=lambda one: one[0])

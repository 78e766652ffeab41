"""``report``: every page that can be reached from the overview, written to a folder."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice, zip_longest
from pathlib import Path

from longpole._base.options import takes
from longpole._base.results import Caveat, Result
from longpole._base.times import parse_moment
from longpole._dashboard import addresses
from longpole._dashboard.folder import Folder
from longpole._dashboard.options import SiteOptions
from longpole._dashboard.site import Site
from longpole._dashboard.snapshot import Snapshot, open_store
from longpole._dashboard.view import Excerpt
from longpole._store.archive import DamagedError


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

    Every run is in the charts. The newest ``max_runs``, and those at which events began, also get a page.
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
        message = f"{left_out:,} older runs are in the charts, but have no page of their own."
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
    """Kernels take turns, so that one that runs often leaves room for the others."""
    turns = zip_longest(*(reversed(kernel.judgement.timeline.ids) for kernel in snapshot.kernels))
    newest = islice((id for turn in turns for id in turn if id), most)
    return {*newest, *(event.run for event in snapshot.events if event.run)}

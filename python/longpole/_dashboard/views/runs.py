"""Lists of runs, one run, and its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from werkzeug.exceptions import NotFound

from longpole._base.errors import InputError
from longpole._base.runs import OUTPUT, Metric, Run
from longpole._base.tables import csv_text
from longpole._dashboard import addresses
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.view import Document, Pager, PageRequest, View
from longpole._features.watch.environment import differences
from longpole._features.watch.series import RUN_STATES, RunState, Series
from longpole._inputs.source import decode
from longpole._models.intervals import percent_change
from longpole._store import Selection

RUNS_A_PAGE = 50
OUTPUT_END_BYTES = 32 << 10
"""A page shows this much of each end of a long output."""
_NEIGHBOURS = 20
"""How far back to look for a run whose environment is known."""


@dataclass(frozen=True)
class Reading:
    metric: Metric
    series: Series | None = None
    state: RunState = "unjudged"
    usual: float | None = None

    @property
    def percent(self) -> float | None:
        return None if self.usual is None else percent_change(self.usual, self.metric.value)


def runs(request: PageRequest, key: str, page: int) -> View:
    kernel = request.snapshot.kernel(key)
    pager = Pager(page, RUNS_A_PAGE, kernel.listing.runs, partial(addresses.runs, key))
    return _listing("Runs", partial(request.snapshot.store.runs, subject=kernel.subject), pager, kernel)


def failures(request: PageRequest, page: int) -> View:
    pager = Pager(page, RUNS_A_PAGE, request.snapshot.failed, addresses.failures)
    return _listing("Failures", partial(request.snapshot.store.runs, Selection(status="failed")), pager)


def suspects(request: PageRequest, page: int) -> View:
    store, chosen = request.snapshot.store, Selection(status="suspect")
    pager = Pager(page, RUNS_A_PAGE, sum(each.runs for each in store.subjects(chosen)), addresses.suspects)
    return _listing("Suspect runs", partial(store.runs, chosen), pager, status="suspect")


def _listing(
    title: str,
    find: Callable[..., list[Run]],
    pager: Pager,
    kernel: Kernel | None = None,
    status: str = "failed",
) -> View:
    context = {"runs": find(newest=pager.size, skip=pager.shown.start)[::-1], "status": status}
    tab = "overview" if kernel else "failures"
    return View("runs.html", title, context, lambda: _csv(find()[::-1]), tab, kernel=kernel, pager=pager)


def _csv(shown: Sequence[Run]) -> str:
    header = ["time", "run", "kernel", "status", "cause", "nodes", "excluded"]
    rows = [
        [run.time, run.id, str(run.subject), run.status, run.cause, " ".join(run.node_list), run.excluded]
        for run in shown
    ]
    return csv_text([header, *rows])


def run(request: PageRequest, id: str) -> View:
    store, run = request.snapshot.store, _find(request, id)
    kernel = request.snapshot.by_subject.get(run.subject)
    index = _index(kernel, run) if kernel else None
    ids = kernel.judgement.timeline.ids if kernel and index is not None else ()
    earlier = [str(each) for each in ids[max(0, (index or 0) - _NEIGHBOURS) : index]][::-1]
    baseline = next((each for each in map(store.run, earlier) if each.environment), None)
    files = store.files(id)
    context = {
        "run": run,
        "readings": _readings(run, kernel, index),
        "previous": next(iter(earlier), None),
        "next": ids[index + 1] if index is not None and index + 1 < len(ids) else None,
        "baseline": baseline,
        "differences": differences(baseline.environment, run.environment)
        if baseline and run.environment
        else (),
        "files": files,
        "output": _ends(store.read(id, OUTPUT)) if OUTPUT in files else None,
    }
    rows = [["metric", "value", "unit", "better"], *(vars(metric).values() for metric in run.metrics)]
    return View("run.html", f"Run {id[:8]}", context, lambda: csv_text(rows), kernel=kernel)


def run_file(request: PageRequest, id: str, name: str) -> Document:
    store = request.snapshot.store
    for stored in store.files(str(_find(request, id).id)):
        if addresses.run_file(id, stored) == f"run/{id}/{name}":
            return Document(
                store.read(id, stored), "application/gzip" if name.endswith(".gz") else "text/plain"
            )
    raise NotFound("This run has no such file.")


def _find(request: PageRequest, id: str) -> Run:
    try:
        return request.snapshot.store.run(id)
    except InputError:
        raise NotFound("The store has no such run.") from None


def _index(kernel: Kernel, run: Run) -> int | None:
    """None for an excluded run."""
    timeline, moment = kernel.judgement.timeline, run.time.timestamp() if run.time else 0
    first, last = np.searchsorted(timeline.times, [moment - 1e-3, moment + 1e-3]).tolist()
    return next((index for index in range(first, last) if timeline.ids[index] == run.id), None)


def _readings(run: Run, kernel: Kernel | None, index: int | None) -> list[Reading]:
    by_name = {(series.name, series.unit): series for series in kernel.series} if kernel else {}
    readings = []
    for metric in run.metrics:
        series = by_name.get((metric.name, metric.unit))
        if series is None or index is None:
            readings.append(Reading(metric, series))
        else:
            usual = next(
                (region.center for region in series.regions if region.first <= index <= region.last), None
            )
            readings.append(Reading(metric, series, RUN_STATES[series.state_codes[index]], usual))
    return readings


def _ends(output: bytes) -> str:
    if len(output) <= 2 * OUTPUT_END_BYTES:
        return decode(output)
    start, end = (
        output[:OUTPUT_END_BYTES].rpartition(b"\n")[0],
        output[-OUTPUT_END_BYTES:].partition(b"\n")[2],
    )
    gap = f"[{len(output) - len(start) - len(end):,} bytes are left out here. The file has them.]"
    return f"{decode(start)}\n\n{gap}\n\n{decode(end)}"

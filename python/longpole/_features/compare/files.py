"""The sides of a comparison, from files, folders or memory."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from longpole._base.errors import InputError
from longpole._base.gates import unread
from longpole._base.read_options import ReadOptions
from longpole._base.runs import Run
from longpole._base.wording import listing
from longpole._features.compare import samples
from longpole._features.compare.measurements import Evidence, Tally, evidence_of
from longpole._features.compare.split import Part, split
from longpole._features.runs.run import Runs
from longpole._inputs import Data, Reading, read_runs
from longpole._inputs.runs.files import files_in
from longpole._inputs.samples.reading import paths_in
from longpole._store import History, Selection


def read_side(data: Data, options: ReadOptions, selection: Selection) -> Evidence:
    if isinstance(data, Runs):
        chosen = _chosen([run for run in data.runs if not run.excluded], selection)
        return replace(_whole("stored runs", chosen), warnings=tuple(unread(data.warnings)))
    if not (paths := paths_in(data)):
        _refuse(selection)
        return samples.of_arrays(data, options)
    name, files = listing(paths, 2), [file for file, _ in files_in(paths) if not file.endswith(".html")]
    shapes = set() if options.tool else {samples.shape_of(Path(file), options) for file in files}
    if shapes == {samples.REQUESTS}:
        _refuse(selection)
        return samples.of_requests(name, files, options)
    if len(shapes) == 1 and (column := shapes.pop()) and selection == Selection():
        with suppress(InputError):  # the reader of runs takes more, such as negative times, but is far slower
            return samples.of_column(name, files, column, options)
    # The repetitions within one run share its luck, so they stand in for runs only where there is no other.
    reading = read_runs(paths, options, iterations=len(files) == 1)
    runs, counts = reading.runs, Counter(run.subject for run in reading.runs)
    if len(files) > 1 and 1 in counts.values() and all(Path(file).is_file() for file in files):
        repetitions = read_runs(paths, options, iterations=True).runs
        runs = (
            *(r for r in runs if counts[r.subject] > 1),
            *(r for r in repetitions if counts[r.subject] == 1),
        )
    blanks = list(filter(selection.takes_run, reading.blanks))
    return _as_read(_whole(name, _chosen(runs, selection)), reading, paths, blanks)


def _chosen(runs: Sequence[Run], selection: Selection) -> list[Run]:
    chosen = list(filter(selection.takes_run, runs))
    if runs and not chosen:
        raise InputError(f"no run is among those chosen. There are runs such as {runs[0].subject}.")
    return chosen


def _refuse(selection: Selection) -> None:
    if selection != Selection():
        raise InputError("--kernel, --since and the like choose among runs, and these are single values.")


def _whole(name: str, runs: Sequence[Run]) -> Evidence:
    return evidence_of(name, [(each, np.ones(len(each.ids), bool)) for each in History.of(runs)])


def read_split(
    data: Data, before: Part, after: Part, options: ReadOptions, selection: Selection
) -> tuple[Evidence, Evidence]:
    if not (paths := paths_in(data)):
        raise InputError("only files and the store can be split. Pass the values before and after apart.")
    reading = read_runs(paths, options)
    earlier, later = split(History.of(_chosen(reading.runs, selection)), before, after)
    taken = [run for run in reading.blanks if selection.takes_run(run)]
    blanks = [
        [run for run in taken if part.holds(run, other)] for part, other in ((before, after), (after, before))
    ]
    return _as_read(earlier, reading, paths, blanks[0]), _as_read(later, reading, paths, blanks[1])


def _as_read(evidence: Evidence, reading: Reading, paths: Sequence[str], blanks: Sequence[Run]) -> Evidence:
    """A table keeps its own units."""
    tabled = {run.subject for run in reading.runs if run.tool == "table"}
    measurements = [
        replace(each, spelled=reading.units.get(each.name)) if each.subject in tabled else each
        for each in evidence.measurements
    ]
    return replace(
        evidence,
        measurements=measurements,
        sources=tuple(file for file, _ in files_in(paths)),
        warnings=reading.warnings,
        tallies=[*evidence.tallies, *(Tally(run.subject, "run", 1, blank=1) for run in blanks)],
    )

"""The histories in files, as opposed to those in a store."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from longpole._base.results import Caveat
from longpole._base.runs import Run, Subject
from longpole._base.wording import counted, listing
from longpole._store import Selection
from longpole._store.history import History

if TYPE_CHECKING:
    from longpole._inputs import Reading

_UNNAMED = "table"


def histories_of(runs: Sequence[Run], selection: Selection) -> list[History]:
    return History.of(run for run in _named(runs) if selection.takes_run(run))


def blank_ends(reading: "Reading", selection: Selection, written: float) -> Iterator[Caveat]:
    """A subject whose newest run left no result. ``written`` dates the runs that have no date."""
    newest: dict[Subject, float] = defaultdict(float)
    for run in reading.runs:
        newest[run.subject] = max(newest[run.subject], run.time.timestamp() if run.time else written)
    late = [
        run
        for run in filter(selection.takes_run, reading.blanks)
        if run.time and newest.get(run.subject, math.inf) < run.time.timestamp() <= time.time()
    ]
    if late:
        sources = listing(list(dict.fromkeys(run.source for run in late)), 3)
        yield Caveat("latest_blank", f"the newest {counted(len(late), 'run')} left no result, in {sources}.")


def _named(runs: Sequence[Run]) -> Iterable[Run]:
    """Tables that name no kernel take their file's name. Those that follow on in time are one series."""
    tables: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.subject.kernel == _UNNAMED and run.source:
            tables[run.source].append(run)
    if len(tables) > 1 and _follow_on(tables.values()):
        return runs
    names = {source: Path(source).name for source in tables}
    if len(set(names.values())) < len(names):
        names = {source: source for source in tables}
    return (
        replace(run, subject=replace(run.subject, kernel=names[run.source]))
        if run.subject.kernel == _UNNAMED and run.source
        else run
        for run in runs
    )


def _follow_on(tables: Iterable[Sequence[Run]]) -> bool:
    times = [[run.time.timestamp() if run.time else math.nan for run in table] for table in tables]
    periods = sorted((min(some), max(some)) for some in times)
    return all(earlier[1] < later[0] for earlier, later in pairwise(periods))

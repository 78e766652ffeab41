"""The runs on the two sides of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from longpole._base.errors import InputError
from longpole._base.runs import Subject
from longpole._base.tables import csv_text
from longpole._base.wording import counted
from longpole._dashboard.snapshot import Kernel
from longpole._dashboard.view import PageRequest
from longpole._features.compare import text
from longpole._features.compare.measurements import Evidence, Measurement, tally_of
from longpole._features.compare.page import comparison_blocks
from longpole._features.compare.result import Comparison
from longpole._features.compare.run import compare_sides
from longpole._features.compare.verdicts import Threshold
from longpole._features.watch.series import AtRun, Series
from longpole._features.watch.wording import moment

_TOGETHER = Subject("One metric of each kernel")


@dataclass(frozen=True)
class Extent:
    runs: int
    first: AtRun
    last: AtRun


@dataclass(frozen=True)
class Sides:
    kernel: Kernel
    series: Sequence[Series]
    before: slice
    after: slice

    @property
    def windows(self) -> list[tuple[str, slice]]:
        return [("before", self.before), ("after", self.after)]

    def extent(self, window: slice) -> Extent | None:
        at, runs = self.kernel.judgement.timeline.at, range(self.kernel.judgement.runs)[window]
        return Extent(len(runs), at(runs[0]), at(runs[-1])) if runs else None

    def measured(self, window: slice) -> Iterator[Measurement]:
        for series in self.series:
            if len(good := series.values[window][np.isfinite(series.values[window])]):
                yield Measurement(series.subject, series.name, good, series.unit, series.better)

    def compared(self, request: PageRequest) -> Comparison | None:
        subject, timeline = self.kernel.subject, self.kernel.judgement.timeline

        def side(window: slice) -> Evidence:
            newest = (request.snapshot.store.run(str(id)) for id in reversed(timeline.ids[window]))
            environment = next((run.environment for run in newest if run.status != "failed"), {})
            tally = tally_of(
                subject, "run", timeline.failed[window], suspect=int(timeline.suspect[window].sum())
            )
            name = _name([self.extent(window)])
            return Evidence(name, list(self.measured(window)), {subject: environment}, tallies=[tally])

        return _compared(side(self.before), side(self.after))


def compared_together(every: Sequence[Sides]) -> Comparison | None:
    def side(place: int) -> Evidence:
        windows = [(sides, sides.windows[place][1]) for sides in every]
        measurements = [
            replace(each, subject=_TOGETHER, name=f"{each.name} of {each.subject}")
            for sides, window in windows
            for each in sides.measured(window)
        ]
        return Evidence(_name([sides.extent(window) for sides, window in windows]), measurements)

    return _compared(side(0), side(1))


def comparison_context(result: Comparison | None) -> dict[str, object]:
    if not result:
        return {"comparison": None}
    whose = f", in {result.metrics[0].name}" if len(result.metrics) == 1 and not result.failures else ""
    return {
        "comparison": result,
        "headline": text.headline(result) + whose * (result.gate.outcome != "cannot_tell"),
        "legend": text.legend(result),
        "blocks": list(comparison_blocks(result)),
    }


def runs_csv(every: Sequence[Sides]) -> str:
    def rows() -> Iterator[Sequence[object]]:
        yield "kernel", "side", "time", "run", "metric", "value", "unit"
        for sides in every:
            timeline, name = sides.kernel.judgement.timeline, str(sides.kernel.subject)
            for side, window in sides.windows:
                for run in map(timeline.at, range(len(timeline.ids))[window]):
                    for one in sides.series:
                        yield name, side, run.time, run.run, one.name, float(one.values[run.index]), one.unit

    return csv_text(rows())


def _name(extents: Sequence[Extent | None]) -> str:
    if not (known := list(filter(None, extents))):
        return "no runs"
    first, last = min(moment(one.first) for one in known), max(moment(one.last) for one in known)
    return f"{counted(sum(one.runs for one in known), 'run')} from {first} to {last}"


def _compared(before: Evidence, after: Evidence) -> Comparison | None:
    try:
        return compare_sides(before, after, Threshold())
    except InputError:  # no metric has values on both sides
        return None

"""Reading a stored run's raw output again."""

from collections.abc import Sequence
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.runs import OUTPUT, Run
from longpole._base.wording import counted
from longpole._inputs import TOOLS
from longpole._inputs.runs.reading import read_file


def parse_again(run: Run, output: bytes) -> Run:
    """``run`` as today's readers see its output. What a kernel or a flag added to it stays."""
    if run.tool not in TOOLS:
        return run
    reading = read_file(run.source or OUTPUT, ReadOptions(tool=run.tool), content=output)
    fresh = _counterpart(run, reading.runs if reading else ())
    if not run.source or "operating system" in run.environment:
        return _revalued(run, fresh)
    added = [metric for metric in run.metrics if metric.name not in {each.name for each in fresh.metrics}]
    metrics = (*fresh.metrics, *added) if fresh.metrics else ()
    return replace(run, metrics=metrics, status=fresh.status, cause=fresh.cause, version=fresh.version)


def _revalued(run: Run, fresh: Run) -> Run:
    """A kernel chose its metrics, timed the run itself, and judged it by more than its output."""
    values = {metric.name: metric for metric in fresh.metrics if metric.name != "wall_time"}
    return replace(run, metrics=tuple(values.get(metric.name, metric) for metric in run.metrics))


def _counterpart(run: Run, found: Sequence[Run]) -> Run:
    """Among the runs of one output, the one whose parameters and ranks are the stored run's."""

    def likeness(other: Run) -> tuple[int, bool]:
        differences = run.subject.parameters.items() ^ other.subject.parameters.items()
        return -len(differences), other.subject.ranks == run.subject.ranks

    best = [other for other in found if likeness(other) == max(map(likeness, found))]
    if len(best) != 1:
        raise InputError(f"its output holds {counted(len(found), 'run')}, and none is plainly this one.")
    return best[0]

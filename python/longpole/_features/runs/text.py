"""Stored runs in words and tables."""

from collections.abc import Sequence

from longpole._base.runs import Run
from longpole._base.times import format_moment
from longpole._base.units import format_metric
from longpole._base.wording import printable
from longpole._features.runs.run import Runs
from longpole._render.blocks import Block, Section, Table, Text


def _status(run: Run) -> str:
    return f"{run.status}, excluded" if run.excluded else run.status


def _headline(run: Run) -> str:
    if run.cause or not run.metrics:
        return (run.cause or "")[:60]
    first = min(run.metrics, key=lambda metric: run.subject.is_incidental(metric.name))
    more = len(run.metrics) - 1
    return f"{first.name} {format_metric(first.value, first.unit)}{f' and {more} more' if more else ''}"


def _table(rows: Sequence[Sequence[str]], align: str) -> Table:
    return Table([[cell and printable(cell) for cell in row] for row in rows], align)


def listing(runs: Sequence[Run]) -> Table:
    rows = [
        ((run.id or "")[:8], format_moment(run.time), _status(run), str(run.subject), _headline(run))
        for run in runs
    ]
    return _table([("id", "time", "status", "subject", "result"), *rows], "<<<<<")


def details(run: Run, files: Sequence[str]) -> Section:
    facts = {
        "time": format_moment(run.time),
        "status": f"{_status(run)}: {run.cause}" if run.cause else _status(run),
        "tool": f"{run.tool} {run.version or ''}",
        "nodes": " ".join(run.node_list),
        "source": run.source,
        "files": ", ".join(files),
    }
    blocks: list[Block] = [_table([("run", run.id or ""), *((k, v) for k, v in facts.items() if v)], "<<")]
    blocks += [Text(f"Note: {printable(note)}") for note in run.notes]
    if run.metrics:
        rows = [(m.name, format_metric(m.value, m.unit), m.better or "") for m in run.metrics]
        blocks.append(_table([("metric", "value", "better"), *rows], "<><"))
    if run.environment:
        blocks.append(_table([("environment", ""), *run.environment.items()], "<<"))
    return Section(printable(str(run.subject)), blocks)


def summary(result: Runs, if_none: str = "No runs.") -> str | list[Table]:
    return [listing(result.runs)] if result.runs else if_none

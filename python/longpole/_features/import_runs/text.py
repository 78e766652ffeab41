"""What an import found, in words and tables."""

from collections.abc import Sequence

from longpole._base.runs import Run, Subject
from longpole._base.times import format_moment
from longpole._base.wording import counted, printable
from longpole._features.import_runs.run import Import
from longpole._features.runs.text import details, listing
from longpole._render.blocks import Block, Table, Text

_MOST_ROWS = 30


def summary(result: Import) -> list[Block]:
    runs = result.runs
    blocks: list[Block] = [listing(runs) if len(runs) <= _MOST_ROWS else _by_subject(runs)]
    if result.dry_run and len(runs) == 1:
        blocks = [details(runs[0], [])]
    troubled = [
        f"{count:,} {status}"
        for status in ("failed", "suspect")
        if (count := sum(run.status == status for run in runs))
    ]
    sentence = f"Read {counted(len(runs), 'run')}" + (f" ({', '.join(troubled)})." if troubled else ".")
    sentence += f" {'Would add' if result.dry_run else 'Added'} {result.added:,} to {result.store}"
    known = len(runs) - result.added
    return [
        *blocks,
        Text(printable(f"{sentence}, which has the other {known:,}." if known else f"{sentence}.")),
    ]


def _by_subject(runs: Sequence[Run]) -> Table:
    groups: dict[Subject, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.subject, []).append(run)
    rows: list[Sequence[str]] = [("runs", "failed", "metrics", "first", "last", "subject")]
    for subject, group in groups.items():
        times = [run.time for run in group if run.time]
        names = {metric.name for run in group for metric in run.metrics}
        counts = len(group), sum(run.status == "failed" for run in group), len(names)
        period = format_moment(min(times)), format_moment(max(times))
        rows.append([*(f"{count:,}" for count in counts), *period, printable(str(subject))])
    return Table(rows, ">>><<<")

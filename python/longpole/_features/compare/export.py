"""A comparison as one table, to paste into a ticket or to open in a spreadsheet."""

import math
import re
from collections.abc import Iterator, Sequence

from longpole._base.runs import Subject
from longpole._base.tables import csv_text
from longpole._features.compare import text as compare_text
from longpole._features.compare.result import Comparison, FailureComparison, MetricComparison
from longpole._render.blocks import Block, Section, Table, Text

_Row = dict[str, str | float | None]
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(comparison: Comparison) -> str:
    return "\n\n".join(_markdown(compare_text.summary(comparison))) + "\n"


def _markdown(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Text(text):
                yield _plain(text)
            case Table([header, *rows], align):
                rule = ["--:" if side == ">" else ":--" for side in align]
                lines = [map(_plain, header), rule, *(map(_plain, row) for row in rows)]
                yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
            case Section(title, inner):
                yield f"### {_plain(title)}"
                yield from _markdown(inner)


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def as_csv(comparison: Comparison) -> str:
    failures = [one for one in comparison.failures if one.verdict != "no_evidence" or not comparison.metrics]
    rows = [*map(_row, comparison.metrics), *map(_failures_row, failures)]
    rows = [row | {"before": comparison.before, "after": comparison.after} for row in rows]
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name) for name in names] for row in rows]
    return csv_text(
        [names, *([None if isinstance(c, float) and math.isnan(c) else c for c in row] for row in cells)]
    )


def _subject(subject: Subject) -> _Row:
    return {
        **{name: getattr(subject, name) for name in ("kernel", "resource", "file_system", "nodes", "ranks")},
        "parameters": " ".join(f"{name}={value}" for name, value in sorted(subject.parameters.items())),
    }


def _failures_row(one: FailureComparison) -> _Row:
    """The means are the shares that failed."""
    row = _subject(one.subject) | {"metric": f"failed_{one.of}s", "better": "smaller"}
    for when, share in (("before", one.before), ("after", one.after)):
        row |= {f"{when}_mean": share.failed / share.n, f"{when}_n": share.n}
    return row | {"p_corrected": one.p_corrected, "verdict": one.verdict}


def _row(metric: MetricComparison) -> _Row:
    tail = metric.tail
    return {
        **_subject(metric.subject),
        "metric": metric.name,
        "unit": metric.unit,
        "better": metric.better,
        **{
            f"{when}_{name}": getattr(getattr(metric, when), name)
            for when in ("before", "after")
            for name in ("mean", "sd", "n")
        },
        "change_percent": metric.change_percent,
        "change_low": metric.interval.low,
        "change_high": metric.interval.high,
        "percent_of_average": metric.percent_of_average.value,
        **{f"welch_{name}": value for name, value in metric.welch.to_dict().items()},
        "p_corrected": metric.p_corrected,
        "verdict": metric.verdict,
        "detectable_percent": metric.detectable_percent,
        "median_change_percent": metric.ranks.change_percent,
        "ranks_p": metric.ranks.p,
        "ranks_verdict": metric.ranks.verdict,
        **{f"tail_{name}": tail and getattr(tail, name) for name in ("level", "change_percent", "verdict")},
    }

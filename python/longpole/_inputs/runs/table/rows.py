"""Turns the rows of a table into runs."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from longpole._base.errors import InputError
from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat
from longpole._base.runs import Entry, Metric, Run, Status, Subject
from longpole._base.wording import counted, listing, shorten
from longpole._inputs.runs.result import Reading
from longpole._inputs.runs.table.sheet import Sheet
from longpole._inputs.runs.table.values import MetricReader
from longpole._inputs.runs.zones import in_zone
from longpole._inputs.tables import cells
from longpole._inputs.tables.table import Table

TABLE = "table"
"""The tool of a run that a table lists, and its kernel unless a column names one."""

_FAILED = re.compile(r"fail.*|error|timeout|timed out|cancell?ed.*|abort.*|crash.*|node_fail|out_of_memory")
_FINE = re.compile(r"|0|ok|pass(?:ed)?|success(?:ful)?|succeeded|completed?|done|finished|valid|good|true")
_SUSPECT = re.compile(r"suspect|invalid|warning")


@dataclass
class _Gathered:
    """The rows of one run."""

    first_row: int
    subject: Subject
    metrics: dict[str, Metric] = field(default_factory=dict)
    rows_with_gaps: list[int] = field(default_factory=list)


def read_table(table: Table, options: ReadOptions) -> Reading:
    sheet = Sheet(table, options)
    reader = MetricReader(sheet, options)
    entries: list[Entry] = []
    blanks: list[Run] = []
    empty, gaps, seen = [], [], Counter[str]()
    for gathered in _gather(sheet, reader.read()):
        run, row = _run(sheet, gathered), gathered.first_row
        if not run.metrics and run.status != "failed":
            empty.append(row)
            blanks.append(run)
            continue
        if not run.time and any(sheet.moments):
            raise InputError(f"{sheet.place_of(row)}: the date is missing. Fill it in, or remove the line.")
        gaps += gathered.rows_with_gaps if run.status != "failed" else []
        # The time is as written, so that another --time-zone does not make another run.
        values = sorted((metric.name, metric.value) for metric in run.metrics)
        content = run.id or f"{sheet.moments[row] or len(entries)} {run.subject} {values}"
        seen[content] += 1
        entries.append(Entry(run, identity=f"{TABLE} {content} {seen[content]}"))
    if not entries:
        raise InputError(f"{sheet.name} has no values.")
    warnings = (*sheet.warnings, *_caveats(sheet, empty, gaps, reader.impossible))
    return _as_column(Reading(tuple(entries), warnings, reader.spellings, tuple(blanks)))


def _as_column(reading: Reading) -> Reading:
    """One row with neither a header nor a date is a list of numbers, and not one run of so many metrics."""
    entry, *others = reading.entries
    run = entry.run
    if others or run.time or not re.fullmatch(r"(column_\d+)+", "".join(one.name for one in run.metrics)):
        return reading
    entries = (
        Entry(replace(run, metrics=(replace(one, name="value"),)), identity=f"{entry.identity} {one.name}")
        for one in run.metrics
    )
    unit = next(iter(reading.units.values()), None)
    return Reading(tuple(entries), reading.warnings, {"value": unit} if unit else {})


def _caveats(
    sheet: Sheet, empty: Sequence[int], gaps: Sequence[int], impossible: dict[int, str]
) -> Iterator[Caveat]:
    states = dict.fromkeys(map(str.lower, sheet.field("status")))
    if odd := [
        shorten(said)
        for said in states
        if not any(kind.fullmatch(said) for kind in (_FINE, _SUSPECT, _FAILED))
    ]:
        message = f"{sheet.name}: the status {listing(odd, 5)} was taken for ok."
        yield Caveat("status_assumed", message, "Mark runs as failed or suspect with those words.")
    for code, rows, what in (
        ("empty_rows", {*empty} - {*impossible}, "left out {} with no value"),
        ("empty_cells", {*gaps} - {*impossible}, "kept {} with some value missing"),
        ("impossible_values", impossible, "in {}, left out what no measurement can give"),
    ):
        if lines := [f"{sheet.line_of(row)}: {impossible.get(row, '')}".rstrip(": ") for row in sorted(rows)]:
            yield Caveat(
                code, f"{sheet.name}: {what.format(counted(len(rows), 'row'))} ({listing(lines, 3)})."
            )


def _gather(sheet: Sheet, columns: list[list[Metric | None]]) -> list[_Gathered]:
    """In a long table, rows of one time and subject are one run until a metric comes again."""
    names, ids = sheet.field("metric"), sheet.field("id")
    is_long = any(names)
    runs: list[_Gathered] = []
    alike: dict[object, list[_Gathered]] = {}
    repeats = Counter[object]()
    for row, found in enumerate(zip(*columns, strict=True)):
        subject = _subject(sheet, row)
        key = (ids[row], sheet.moments[row], subject) if is_long else row
        group, turn = alike.setdefault(key, []), repeats[key, names[row]]
        repeats[key, names[row]] += 1
        if turn == len(group):
            group.append(_Gathered(row, subject))
            runs.append(group[-1])
        group[turn].metrics |= {metric.name: metric for metric in found if metric}
        if not all(found):
            group[turn].rows_with_gaps.append(row)
    return runs


def _subject(sheet: Sheet, row: int) -> Subject:
    parameters = {name: texts[row] for name, texts in sheet.parameters.items() if texts[row]}
    if exported := sheet.field("parameters")[row]:
        try:
            parameters |= {name: str(value) for name, value in json.loads(exported).items()}
        except (ValueError, AttributeError):
            raise InputError(f'{sheet.place_of(row)}: "{shorten(exported)}" is not a JSON object.') from None
    kernel, resource, file_system = (sheet.field(name)[row] for name in ("kernel", "resource", "file_system"))
    nodes, ranks = _count(sheet, "nodes", row), _count(sheet, "ranks", row)
    return Subject(kernel or TABLE, resource, file_system, nodes, ranks, parameters)


def _count(sheet: Sheet, meaning: str, row: int) -> int | None:
    text = sheet.field(meaning)[row]
    if text.isdecimal() and len(text) < 12:
        return int(text)
    if text and not math.isnan(cells.number_in(text) or 0):
        raise InputError(f'{sheet.place_of(row)}: "{shorten(text)}" is not a number of {meaning}.')
    return None


def _run(sheet: Sheet, gathered: _Gathered) -> Run:
    row = gathered.first_row
    moment, said = sheet.moments[row], sheet.field("status")[row].lower()
    status: Status = "failed" if _FAILED.fullmatch(said) else "suspect" if _SUSPECT.fullmatch(said) else "ok"
    # sacct writes the code and the signal, as 0:0.
    if status == "ok" and re.fullmatch(
        r"-?0*[1-9]\d*(?::\d+)?|0:0*[1-9]\d*", code := sheet.field("exit_code")[row]
    ):
        status, said = "failed", f"exit code {code}"
    return Run(
        tool=sheet.field("tool")[row] or TABLE,
        status=status,
        metrics=tuple(gathered.metrics.values()),
        subject=gathered.subject,
        time=moment and in_zone(moment, sheet.zone),
        cause=None if status == "ok" else sheet.field("cause")[row] or f"the table says {said}",
        node_list=tuple(re.findall(r"(?:[^\s,;\[]|\[[^\]]*\])+", sheet.field("node_list")[row])),
        environment={name: texts[row] for name, texts in sheet.environment.items()},
        id=sheet.field("id")[row] or None,
        notes=tuple(sheet.field("notes")[row].splitlines()),
        excluded=sheet.field("excluded")[row].lower() == "true",
    )

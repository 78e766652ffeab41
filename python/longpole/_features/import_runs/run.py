"""Reading other programs' output into the store."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from itertools import groupby
from pathlib import Path

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.results import Caveat, Result
from longpole._base.runs import OUTPUT, Better, Entry, Metric, Run, Subject
from longpole._base.times import parse_moment
from longpole._base.wording import listing
from longpole._features.import_runs.filing import file_entries
from longpole._inputs import TOOLS, ReadOptions, read_runs
from longpole._inputs.runs.draft import DIRECTORY
from longpole._inputs.runs.files import plain_name
from longpole._inputs.runs.options import DateOrder
from longpole._inputs.runs.table import TABLE
from longpole._store import Store

_NAMED_TABLE = "named_table"
"""The kind of record that says under which kernel a table's content went in."""


@dataclass(frozen=True)
class Import(Result):
    runs: tuple[Run, ...]
    """Every run in the files, in their order, whether it is new or not."""
    added: int
    """How many the store lacked. In a dry run it still lacks them."""
    store: Path
    dry_run: bool
    warnings: tuple[Caveat, ...]


def import_runs(
    paths: StrPath | Sequence[StrPath],
    *,
    store: StrPath | None = None,
    dry_run: bool = False,
    force: bool = False,
    kernel: str | None = None,
    resource: str | None = None,
    file_system: str | None = None,
    nodes: int | None = None,
    ranks: int | None = None,
    parameters: Mapping[str, str] | None = None,
    environment: Mapping[str, str] | None = None,
    time: str | datetime | None = None,
    peak_gflops: float | None = None,
    tool: str | None = None,
    time_zone: str | None = None,
    date_order: DateOrder | None = None,
    columns: Sequence[str] = (),
    time_column: str | None = None,
    unit: str | None = None,
    better: Better | None = None,
    decimal: str | None = None,
) -> Import:
    """Records the runs in files and folders, except those that the store has already.

    ``kernel`` to ``environment`` replace or add to what the files say. ``time`` dates the runs that have no
    date. ``peak_gflops``, of one rank, gives HPCC's runs an efficiency. The rest say how to read the files.
    With ``force``, the runs that the store has already are replaced by what is read now.
    """
    for flag, count in (("nodes", nodes), ("ranks", ranks), ("peak-gflops", peak_gflops)):
        if count is not None and not 0 < count < 1e12:
            raise InputError(f"--{flag} must be a positive number, not {count}.")
    opened, moment = Store(store), None if time is None else parse_moment(time)
    reading = read_runs(
        paths, ReadOptions(tool, time_zone, date_order, several(columns), time_column, unit, better, decimal)
    )
    given = Subject(kernel or "", resource or "", file_system or "", nodes, ranks, dict(parameters or {}))
    tables = _TableNames(opened)
    entries, undated = [], []
    for source, group in groupby(reading.entries, lambda entry: entry.run.source or ""):
        of_file = list(group)
        name = kernel or tables.name_of(source, of_file)
        if not moment and any(entry.run.time is None for entry in of_file):
            undated.append(source)
        fallback = moment or _modified(source)
        for position, entry in enumerate(of_file):
            # Microseconds keep runs without dates in their order.
            run = _placed(entry.run, given, name, environment or {})
            run = replace(run, time=run.time or fallback + timedelta(microseconds=position))
            identity = entry.identity if OUTPUT in entry.files else f"{entry.identity} of {run.subject}"
            entries.append(Entry(_with_efficiency(run, peak_gflops), entry.files, identity))
    outcome, conflicts = file_entries(opened, entries, dry_run, force)
    if not dry_run:
        tables.save()
    warnings = (*reading.warnings, *_assumptions(undated), *conflicts, *opened.warnings)
    added = sum(each.new for each in outcome)
    return Import(tuple(each.run for each in outcome), added, opened.path, dry_run, warnings)


def _assumptions(undated: Sequence[str]) -> Iterator[Caveat]:
    if undated:
        message = f"runs with no date were given the time of their file: {listing(undated, 3)}."
        yield Caveat("time_assumed", message, "If that is not when they ran, say so with --time.")


class _TableNames:
    """A table's kernel is the name of its file, or the name that the same content had before."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known = {
            record.data["content"]: record.data["kernel"] for record in store.records(_NAMED_TABLE)
        }
        self._new: dict[str, str] = {}

    def name_of(self, source: str, entries: Sequence[Entry]) -> str:
        if all(entry.run.subject.kernel != TABLE for entry in entries):
            return TABLE
        content = hashlib.sha256(repr(sorted(entry.identity or "" for entry in entries)).encode()).hexdigest()
        if content in self._known:
            return str(self._known[content])
        return self._new.setdefault(content, plain_name(source).stem if Path(source).is_file() else TABLE)

    def save(self) -> None:
        for content, kernel in self._new.items():
            self._store.append(_NAMED_TABLE, {"content": content, "kernel": kernel})


def _modified(source: str) -> datetime:
    """A pipe has only the present."""
    if Path(source).is_file():
        return datetime.fromtimestamp(Path(source).stat().st_mtime, timezone.utc)
    return datetime.now(timezone.utc)


def _placed(run: Run, given: Subject, table_name: str, environment: Mapping[str, str]) -> Run:
    own, said = run.subject, dict(run.environment)
    directory = said.pop(DIRECTORY, "") if run.tool in TOOLS else ""
    subject = Subject(
        kernel=given.kernel or (table_name if own.kernel == TABLE and not run.id else own.kernel),
        resource=given.resource or own.resource,
        file_system=given.file_system or own.file_system or directory,
        nodes=given.nodes or own.nodes,
        ranks=given.ranks or own.ranks,
        parameters={name: value for name, value in {**own.parameters, **given.parameters}.items() if value},
    )
    source = run.source and os.fsencode(run.source).decode(errors="replace")
    return replace(run, subject=subject, environment={**said, **environment}, source=source)


def _with_efficiency(run: Run, peak_gflops: float | None) -> Run:
    """HPCC does not know the machine's peak."""
    hpl = next((metric.value for metric in run.metrics if metric.name == "hpl"), None)
    if not (peak_gflops and hpl and run.subject.ranks and run.tool == "hpcc"):
        return run
    efficiency = Metric("hpl_efficiency", 100 * hpl / (peak_gflops * 1e9 * run.subject.ranks), "%", "larger")
    return replace(
        run, metrics=(*(metric for metric in run.metrics if metric.name != efficiency.name), efficiency)
    )

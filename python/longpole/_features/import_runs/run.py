"""Reading other programs' output into the store."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from itertools import groupby
from pathlib import Path

from longpole._base.options import takes
from longpole._base.read_options import ReadOptions
from longpole._base.results import Caveat, Result
from longpole._base.runs import OUTPUT, Entry, Metric, Run, Subject
from longpole._base.times import parse_moment
from longpole._base.wording import listing
from longpole._features.import_runs.duplicates import file_entries
from longpole._features.import_runs.options import ImportOptions
from longpole._inputs import TOOLS, read_runs
from longpole._inputs.runs.draft import DIRECTORY
from longpole._inputs.runs.files import plain_name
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


@takes(ImportOptions)
def import_runs(options: ImportOptions) -> Import:
    """Records the runs in files and folders, except those that the store has already.

    ``kernel`` to ``environment`` replace or add to what the files say.
    """
    opened, moment = Store(options.store), None if options.time is None else parse_moment(options.time)
    reading = read_runs(options.paths, options.part(ReadOptions))
    given = Subject(
        options.kernel or "",
        options.resource or "",
        options.file_system or "",
        options.nodes,
        options.ranks,
        dict(options.parameters or {}),
    )
    tables = _TableNames(opened)
    entries, undated = [], []
    for source, group in groupby(reading.entries, lambda entry: entry.run.source or ""):
        of_file = list(group)
        name = options.kernel or tables.name_of(source, of_file)
        if not moment and any(entry.run.time is None for entry in of_file):
            undated.append(source)
        fallback = moment or _modified(source)
        for position, entry in enumerate(of_file):
            # Microseconds keep runs without dates in their order.
            run = _placed(entry.run, given, name, options.environment or {})
            run = replace(run, time=run.time or fallback + timedelta(microseconds=position))
            identity = entry.identity if OUTPUT in entry.files else f"{entry.identity} of {run.subject}"
            entries.append(Entry(_with_efficiency(run, options.peak_gflops), entry.files, identity))
    outcome, conflicts = file_entries(opened, entries, options.dry_run, options.force)
    if not options.dry_run:
        tables.save()
    warnings = (*reading.warnings, *_assumptions(undated), *conflicts, *opened.warnings)
    added = sum(each.new for each in outcome)
    return Import(tuple(each.run for each in outcome), added, opened.path, options.dry_run, warnings)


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

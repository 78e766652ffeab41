"""Listing, annotating and exporting stored runs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._base.results import Caveat, Result, internal
from longpole._base.runs import OUTPUT, SAMPLES, Run
from longpole._base.tables import csv_text
from longpole._features.runs.options import RunsOptions
from longpole._store import Selection, Store

CSV_COLUMNS = (
    *("id", "time", "resource", "file_system", "kernel", "nodes", "ranks", "parameters", "tool", "status"),
    *("cause", "excluded", "node_list", "notes", "metric", "value", "unit", "better"),
)


@dataclass(frozen=True)
class Runs(Result):
    """``fit``, ``predict`` and ``blame`` take this for the samples of the probes among its runs."""

    runs: tuple[Run, ...]
    """Oldest first."""
    warnings: tuple[Caveat, ...]
    store: Store = internal()

    def to_csv(self) -> str:
        """One row for each metric of each run, and one for a run that has none."""
        return csv_text([CSV_COLUMNS, *(row for run in self.runs for row in csv_rows(run))])

    def read(self, run: str, name: str = OUTPUT) -> bytes:
        """A file that is stored with a run: by default its raw output."""
        return self.store.read(run, name)

    def sample_files(self) -> Iterator[tuple[str, bytes] | Caveat]:
        yield from self.warnings
        usable = [run.id for run in self.runs if run.id and not run.excluded and run.status != "failed"]
        probes = [id for id in usable if SAMPLES in self.store.files(id)]
        if not probes:
            raise InputError("none of the chosen runs has samples. Record some with longpole probe --record.")
        for id in probes:
            try:
                yield f"run {id}", self.read(id, SAMPLES)
            except LongpoleError as error:
                yield Caveat("damaged_file", str(error), f"The samples of run {id} were skipped.")


def csv_rows(run: Run) -> Iterator[tuple[object, ...]]:
    subject = run.subject
    shared = (
        *(run.id, run.time and run.time.isoformat(), subject.resource, subject.file_system, subject.kernel),
        *(subject.nodes, subject.ranks, json.dumps(dict(subject.parameters), ensure_ascii=False), run.tool),
        *(run.status, run.cause, str(run.excluded).lower(), " ".join(run.node_list), "\n".join(run.notes)),
    )
    for metric in run.metrics:
        yield (*shared, metric.name, metric.value, metric.unit, metric.better)
    if not run.metrics:
        yield (*shared, None, None, None, None)


def runs(*ids: str, store: StrPath | None = None, last: int | None = None, **selection: Any) -> Runs:
    """The stored runs with these ids, which may be cut short; or else all that meet the selection.

    The selection is any of ``kernel``, ``resource``, ``file_system``, ``nodes``, ``ranks``, ``parameters``,
    ``environment``, ``status``, ``since`` and ``until``. ``last`` keeps only that many of the newest.
    """
    chosen = RunsOptions(last=last, **selection)
    if ids and chosen != RunsOptions():
        raise InputError("choose runs by their ids or by a selection, not both.")
    opened = Store(store)
    found = [opened.run(id) for id in ids] or opened.runs(chosen.part(Selection), newest=last)
    missing = [] if opened.path.exists() else [Caveat("no_store", f"there is no store at {opened.path} yet.")]
    return Runs(tuple(found), (*missing, *opened.warnings), opened)


def annotate(*ids: str, note: str, store: StrPath | None = None) -> Runs:
    """Adds a note to each of these runs."""
    if not note.strip():
        raise InputError("the note is empty.")
    opened = Store.existing(store)
    for id in _whole(ids, opened):
        opened.annotate(id, note)
    return runs(*ids, store=store)


def exclude(*ids: str, reason: str | None = None, undo: bool = False, store: StrPath | None = None) -> Runs:
    """Leaves these runs out of every analysis, or with ``undo`` takes them back. Nothing is deleted."""
    opened = Store.existing(store)
    for id in _whole(ids, opened):
        opened.exclude(id, not undo)
        if reason:
            opened.annotate(id, reason)
    return runs(*ids, store=store)


def _whole(ids: tuple[str, ...], store: Store) -> list[str]:
    """All are looked up first, so that a slip in one changes nothing."""
    if not ids:
        raise InputError("name at least one run by its id.")
    return list(dict.fromkeys(store.run(id).id or id for id in ids))

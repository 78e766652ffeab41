"""Puts imported runs in the store, and settles what it holds of them already."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.runs import Entry, Run
from longpole._base.wording import counted
from longpole._inputs.runs.table import TABLE
from longpole._store import Recorded, Store


def file_entries(
    store: Store, entries: Sequence[Entry], dry_run: bool, force: bool
) -> tuple[list[Recorded], list[Caveat]]:
    """With ``force``, what is read now takes the place of what was read before."""
    outcome = _record(store, entries, dry_run)
    stale = _stale_rows(store, outcome)
    if not force:
        return outcome, list(_conflicts(entries, outcome, stale))
    for run in [] if dry_run else stale:
        store.exclude(run.id or "")
    return _replace(store, entries, outcome, dry_run), []


def _record(store: Store, entries: Sequence[Entry], dry_run: bool) -> list[Recorded]:
    known = [_exported_from(store, entry.run) for entry in entries]
    unknown = [entry for entry, run in zip(entries, known, strict=True) if not run]
    recorded = iter(_rehearse(store, unknown) if dry_run else store.record(unknown))
    outcome = [Recorded(run, False) if run else next(recorded) for run in known]
    for at, (entry, (run, new)) in enumerate(zip(entries, outcome, strict=True)):
        if new and entry.run.excluded and run.id:
            store.exclude(run.id)
            outcome[at] = Recorded(replace(run, excluded=True), new)
    return outcome


def _replace(
    store: Store, entries: Sequence[Entry], outcome: Sequence[Recorded], dry_run: bool
) -> list[Recorded]:
    """An export is passed over, since it holds less than the runs that it came from."""
    final = [
        old if old.new or entry.run.id else Recorded(_as_read(entry.run, old.run), False)
        for entry, old in zip(entries, outcome, strict=True)
    ]
    if not dry_run:
        store.revise(*(now.run for now, old in zip(final, outcome, strict=True) if now != old))
    return final


def _as_read(read: Run, stored: Run) -> Run:
    return replace(read, id=stored.id, notes=stored.notes, excluded=stored.excluded)


def _exported_from(store: Store, run: Run) -> Run | None:
    """Only longpole's own export gives ids."""
    with suppress(InputError):
        return store.run(run.id) if run.id and len(run.id) > 12 else None
    return None


def _rehearse(store: Store, entries: Sequence[Entry]) -> Iterator[Recorded]:
    seen = set()
    for entry in entries:
        stored = store.find(entry.identity or "")
        yield Recorded(
            replace(entry.run, id=stored.id if stored else None), not stored and entry.identity not in seen
        )
        seen.add(entry.identity)


def _stale_rows(store: Store, outcome: Sequence[Recorded]) -> list[Run]:
    """Stored rows of a table that now has other values for their time and subject."""

    def place(run: Run) -> tuple[object, ...]:
        return run.subject, run.time, Path(run.source or "").name

    rows = [run for run, _ in outcome if run.tool == TABLE]
    places, present = set(map(place, rows)), {run.id for run, _ in outcome}
    return [
        run
        for subject in dict.fromkeys(row.subject for row in rows)
        for run in store.runs(subject=subject)
        if run.id not in present and not run.excluded and place(run) in places
    ]


def _conflicts(
    entries: Sequence[Entry], outcome: Sequence[Recorded], stale: Sequence[Run]
) -> Iterator[Caveat]:
    moved = [
        run for entry, (run, _) in zip(entries, outcome, strict=True) if run.subject != entry.run.subject
    ]
    if moved:
        message = f"left {counted(len(moved), 'run')} as first imported, such as {moved[0].subject}."
        yield Caveat("stored_otherwise", message, "To file them as they are read now, add --force.")
    if stale:
        rows = counted(len(stale), "row")
        message = f"the store also has {rows} of these times with other values, such as run {stale[0].id}."
        yield Caveat("rows_changed", message, "To exclude those, import again with --force.")

"""What the rest of longpole asks of a store."""

import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._base.results import Caveat
from longpole._base.runs import Entry, Run, Subject
from longpole._base.selection import EVERYTHING, Selection
from longpole._process.hangs import require_answer
from longpole._store import archive, claims, pack
from longpole._store.archive import Filed, Record
from longpole._store.history import History
from longpole._store.index import Index
from longpole._store.index_update import EXCLUSION, NOTE
from longpole._store.location import default_path
from longpole._store.queries import Listing, Queries

T = TypeVar("T")
MARKER = "longpole-store.json"
HUNG_SECONDS = 20.0


class Recorded(NamedTuple):
    run: Run
    new: bool


def id_of(identity: str) -> str:
    """The id that an entry with this identity gets."""
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]


class Store:
    """Sees the folder as it was at the first question, its own last write, or ``refresh``.

    Nothing is created until something is written. Threads may share one.
    """

    def __init__(self, path: StrPath | None = None, patience: float = HUNG_SECONDS) -> None:
        self.path = Path(path or default_path()).expanduser().absolute()
        require_answer(self.path, patience)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a store is a folder.")
        # A spoilt marker does no harm, since each archive states its version too.
        with suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            archive.refuse_newer((self.path / MARKER).read_bytes(), self.path)
        self._data = self.path / "data"
        self._index = Index(self._data)

    @classmethod
    def existing(cls, path: StrPath | None = None) -> "Store":
        """For reading, where a mistyped path must not pass for an empty store."""
        store = cls(path)
        if not (store.path / MARKER).exists() and not store._data.is_dir():
            raise InputError(
                f"there is no store at {store.path}. Name one with --store, or fill it with import or tick."
            )
        return store

    def refresh(self) -> None:
        self._index.outdate()

    def stamp(self) -> list[int]:
        """Far cheaper than ``refresh``. A write changes it, unless a coarse clock or NFS hides that."""
        try:
            return [folder.stat().st_mtime_ns for folder in os.scandir(self._data)]
        except OSError:
            return []

    @property
    def revision(self) -> str:
        """Changes whenever anything in the store does."""
        return self._index.ask(Queries.revision)

    @property
    def warnings(self) -> list[Caveat]:
        advice = "It was skipped. Restore it from a backup, or remove it."
        return [Caveat("damaged_file", damage, advice) for damage in self._index.ask(Queries.damage)]

    def subjects(self, selection: Selection = EVERYTHING) -> list[Listing]:
        return self._index.ask(Queries.subjects, selection)

    def runs(
        self,
        selection: Selection = EVERYTHING,
        *,
        subject: Subject | None = None,
        newest: int | None = None,
        skip: int = 0,
    ) -> list[Run]:
        """In time order, with the excluded ones. ``skip`` leaves out that many of the newest."""
        return self._index.ask(Queries.runs, selection, subject, newest, skip)

    def history(self, subject: Subject, selection: Selection = EVERYTHING) -> History:
        """Without the excluded runs."""
        return self._index.ask(Queries.history, subject, selection)

    def records(self, kind: str, since: datetime | None = None, newest: int | None = None) -> list[Record]:
        """Oldest first."""
        return self._index.ask(Queries.records, kind, since, newest)

    def cached(self, name: str, revision: str, compute: Callable[[], T]) -> T:
        """What ``compute`` gave when this name last had this revision. Only this machine remembers."""
        return self._index.cached(name, revision, compute)

    def find(self, identity: str) -> Run | None:
        found = self._index.ask(Queries.starting_with, id_of(identity))
        return found[0][1].run if found else None

    def run(self, id: str) -> Run:
        """``id`` may be cut short."""
        return self._locate(id)[1].run

    def files(self, id: str) -> list[str]:
        return list(self._locate(id)[1].files)

    def read(self, id: str, name: str) -> bytes:
        try:
            return self._read(id, name)
        except FileNotFoundError:  # it has been packed since
            self.refresh()
            return self._read(id, name)

    def _read(self, id: str, name: str) -> bytes:
        path, filed = self._locate(id)
        if name not in filed.files:
            raise InputError(
                f"run {filed.run.id} has no {name}. It has: {', '.join(filed.files) or 'no files'}."
            )
        with archive.opened(path) as opened:
            return opened.read(filed.files[name])

    def _locate(self, id: str) -> tuple[Path, Filed]:
        found = self._index.ask(Queries.starting_with, id.lower()) if id.isascii() and id else []
        if len(found) != 1:
            problem = "several runs have an id that begins with" if found else "no run has the id"
            raise InputError(f'{problem} "{id}" in {self.path}. longpole runs lists them.')
        return self._data / found[0][0], found[0][1]

    def add(self, entry: Entry) -> Run:
        """Records one run without reading the store. A second copy of an identity is never seen."""
        run = _stamped(entry)
        self._file([(Filed(run, time.time_ns()), entry.files)])
        return run

    def record(self, entries: Iterable[Entry]) -> list[Recorded]:
        """Writes those whose identity the store lacks."""
        new: dict[str | None, tuple[Filed, Mapping[str, bytes | Path]]] = {}
        outcome, order = [], time.time_ns()
        for position, entry in enumerate(entries):
            run = _stamped(entry)
            known = new[run.id][0].run if run.id in new else entry.identity and self.find(entry.identity)
            outcome.append(Recorded(known or run, not known))
            if not known:
                new[run.id] = (Filed(run, order + position), entry.files)
        self._file(new.values())
        self._index.catch_up()  # so that the next command does not pay for this one
        return outcome

    def revise(self, *runs: Run) -> None:
        """Replaces the stored runs that have these ids. Their files, notes and exclusions stay."""
        revised = []
        for run in runs:
            _, old = self._locate(run.id or "")
            files = {name: self.read(run.id or "", name) for name in old.files}
            run = replace(run, time=run.time or old.run.time, notes=(), excluded=False)
            revised.append((Filed(run, old.order, old.revision + 1), files))
        self._file(revised)

    def _file(self, runs: Iterable[tuple[Filed, Mapping[str, bytes | Path]]]) -> None:
        months: dict[str, tuple[archive.Contents, archive.Members]] = {}
        for filed, files in runs:
            assert filed.run.time
            contents, members = months.setdefault(
                _month(filed.run.time), (archive.Contents(), archive.Members())
            )
            filed.files.update({name: members.add(name, source) for name, source in files.items()})
            contents.runs.append(msgspec.structs.replace(filed, run=replace(filed.run, notes=())))
            contents.records.extend(
                Record(f"{filed.run.id}-{number}", NOTE, filed.run.time, {"run": filed.run.id, "text": text})
                for number, text in enumerate(filed.run.notes)
            )
        for month, (contents, members) in months.items():
            self._write(month, contents, members)

    def append(self, kind: str, data: Mapping[str, Any]) -> Record:
        """``data`` must be fit for JSON."""
        record = Record(secrets.token_hex(8), kind, datetime.now(timezone.utc), data)
        self._write(_month(record.time), archive.Contents(records=[record]), archive.Members())
        return record

    def annotate(self, id: str, text: str) -> None:
        self.append(NOTE, {"run": self.run(id).id, "text": text})

    def exclude(self, id: str, excluded: bool = True) -> None:
        self.append(EXCLUSION, {"run": self.run(id).id, "excluded": excluded})

    def _write(self, month: str, contents: archive.Contents, members: archive.Members) -> None:
        with self.writing():
            (self._data / month).mkdir(parents=True, exist_ok=True)
            archive.write(self._data / month, contents, members)
        self.refresh()

    def create(self) -> None:
        """Fails now if a later write would, for want of a place."""
        with self.writing():
            if not os.access(self.path, os.W_OK):
                raise InputError(f"cannot write to the store {self.path}: permission denied.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Around any write into the folder, so that its failure names the store."""
        try:
            if not (self.path / MARKER).exists():
                self.path.mkdir(parents=True, exist_ok=True)
                with archive.published(self.path / MARKER) as marker:
                    marker.write(msgspec.json.encode({"version": archive.VERSION}) + b"\n")
            yield
        except OSError as error:
            raise LongpoleError(f"cannot write to the store {self.path}: {error.strerror}.") from error

    def claim(self, name: str) -> bool:
        """True for one caller only, on any host. A claim is remembered for at least 90 days."""
        with self.writing():
            return claims.claim(self.path / "claims", name)

    @contextmanager
    def lease(self, name: str, seconds: float) -> Iterator[bool]:
        """Gives True to one caller at a time. It lapses after ``seconds``, or when its holder dies."""
        self.create()
        with ExitStack() as stack:
            with self.writing():
                held = stack.enter_context(claims.lease(self.path / "leases", name, seconds))
            yield held

    def pack(self) -> tuple[int, list[Caveat]]:
        """Joins the archives of each month that is over. Gives how many files fewer there are."""
        fewer, warnings = 0, []
        with self.lease("pack", 3600) as held, self.writing():
            if not held:
                return 0, [Caveat("busy", "another process is packing this store.")]
            pack.remove_older(claims.made_in(self.path / "claims"), pack.CLAIM_SECONDS)
            for folder in (self.path, self.path / "schedules", *self._data.glob("*/")):
                pack.remove_abandoned(folder)
            for folder in sorted(self._data.glob("*/")):
                if folder.is_dir() and folder.name < _month(datetime.now(timezone.utc)):
                    count, damage = pack.pack_month(folder)
                    fewer += count
                    warnings += [Caveat("damaged_file", text, "It was left as it is.") for text in damage]
        self.refresh()
        return fewer, warnings


def _month(moment: datetime) -> str:
    moment = moment.astimezone(timezone.utc)
    return f"{moment.year:04}-{moment.month:02}"


def _stamped(entry: Entry) -> Run:
    moment = entry.run.time or datetime.now()
    return replace(
        entry.run,
        id=id_of(entry.identity) if entry.identity else secrets.token_hex(8),
        time=moment if moment.tzinfo else moment.astimezone(),
        excluded=False,
    )

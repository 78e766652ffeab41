"""Answers questions from the index."""

import math
import sqlite3
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import msgspec

from longpole._base.runs import HUNG, Metric, Run, Subject, TargetScore
from longpole._base.selection import Selection
from longpole._base.times import parse_moment
from longpole._store.archive import Filed, Record
from longpole._store.history import History, Layout, columns, visits
from longpole._store.index_update import NOTE, canonical, key_of

_RUN = (
    "SELECT id, archive, revision, position, status, subject, environment, node_list, layout, numbers, "
    "details, excluded, targets, scores FROM copies"
)
_DETAILS = msgspec.json.Decoder(tuple[str, datetime, str | None, str | None, str | None, dict[str, str]])


@dataclass(frozen=True)
class Listing:
    """A subject in the store. The counts include excluded runs."""

    subject: Subject
    key: str
    """The same for this subject in every store, and fit for a URL or a file name."""
    runs: int
    failed: int
    first: datetime
    last: datetime
    revision: str
    """Changes when one of its runs is added, revised, annotated or excluded."""


def subject_key(subject: Subject) -> str:
    return key_of(canonical(subject))


def _among(column: str, keys: Iterable[str]) -> str:
    """Keys are hexadecimal, and may be more than SQLite takes as parameters."""
    return f"{column} IN ({', '.join(map(repr, keys))})"


class Queries:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._texts: dict[tuple[str, object], Any] = {}

    def _text(self, key: str, kind: Any) -> Any:
        if (key, kind) not in self._texts:
            (text,) = self.database.execute("SELECT json FROM texts WHERE key = ?", [key]).fetchone()
            self._texts[key, kind] = msgspec.json.decode(text, type=kind)
        return self._texts[key, kind]

    def _where(self, selection: Selection, subject: Subject | None = None) -> tuple[str, list[object]]:
        keys = [subject_key(subject)] if subject else self._column("SELECT key FROM subjects")
        taken = [key for key in keys if selection.takes_subject(subject or self._text(key, Subject))]
        clauses = ["current", _among("subject", taken)] if subject or taken != keys else ["current"]
        if selection.environment:
            keys = self._column(f"SELECT DISTINCT environment FROM copies WHERE {' AND '.join(clauses)}")
            taken = [key for key in keys if selection.takes_environment(self._text(key, dict[str, str]))]
            clauses.append(_among("environment", taken))
        tests = {
            "status = ?": selection.status,
            "time >= ?": selection.since and parse_moment(selection.since).timestamp(),
            "time < ?": selection.until and parse_moment(selection.until).timestamp(),
        }
        given: dict[str, object] = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join([*clauses, *given]), list(given.values())

    def _column(self, query: str, *values: object) -> list[Any]:
        return [value for (value,) in self.database.execute(query, values)]

    def subjects(self, selection: Selection) -> list[Listing]:
        if selection.takes_whole_subjects:
            rows = self.database.execute("SELECT * FROM subjects").fetchall()
        else:
            where, values = self._where(selection)
            rows = self.database.execute(
                "SELECT subject, count(*), sum(status = 'failed'), min(time), max(time), "
                f"(SELECT revision FROM subjects WHERE key = subject) "
                f"FROM copies WHERE {where} GROUP BY subject",
                values,
            ).fetchall()
        listings = [
            Listing(self._text(key, Subject), key, runs, failed, _moment(first), _moment(last), revision)
            for key, runs, failed, first, last, revision in rows
        ]
        taken = [listing for listing in listings if selection.takes_subject(listing.subject)]
        return sorted(taken, key=lambda listing: str(listing.subject))

    def runs(self, selection: Selection, subject: Subject | None, newest: int | None, skip: int) -> list[Run]:
        where, values = self._where(selection, subject)
        query = f"{_RUN} WHERE {where} ORDER BY time DESC, position DESC LIMIT ? OFFSET ?"
        rows = self.database.execute(query, [*values, -1 if newest is None else newest, skip]).fetchall()
        return [self._filed(row)[1].run for row in reversed(rows)]

    def starting_with(self, prefix: str) -> list[tuple[str, Filed]]:
        """Up to two runs, each with the name of its archive."""
        query = f"{_RUN} WHERE id >= ? AND id < ? AND current LIMIT 2"
        return [self._filed(row) for row in self.database.execute(query, [prefix, f"{prefix}~"]).fetchall()]

    def _filed(self, row: tuple[Any, ...]) -> tuple[str, Filed]:
        (
            id,
            archive,
            revision,
            order,
            status,
            subject,
            environment,
            nodes,
            layout,
            numbers,
            details,
            excluded,
            targets,
            scores,
        ) = row
        figures = array("d", scores)
        tool, time, cause, version, source, files = _DETAILS.decode(details)
        pairs = zip(self._text(layout, Layout), array("d", numbers), strict=True)
        run = Run(
            tool=tool,
            status=status,
            metrics=tuple(Metric(name, value, unit, better) for (name, unit, better), value in pairs),
            subject=self._text(subject, Subject),
            time=time,
            cause=cause,
            version=version,
            node_list=self._text(nodes, tuple[str, ...]),
            environment=self._text(environment, dict[str, str]),
            source=source,
            id=id,
            notes=tuple(
                str(note.data.get("text")) for note in self._records("run = ? AND +kind = ?", id, NOTE)
            ),
            excluded=bool(excluded),
            targets=tuple(
                TargetScore(name, *figures[3 * place : 3 * place + 3])
                for place, name in enumerate(self._text(targets, tuple[str, ...]))
            ),
        )
        return archive, Filed(run, order, revision, files)

    def history(self, subject: Subject, selection: Selection) -> History:
        import numpy as np

        where, values = self._where(selection, subject)
        rows = self.database.execute(
            "SELECT id, time, status, node_list, environment, layout, numbers, targets, scores, "
            "status = 'failed' AND instr(details, ?) FROM copies "
            f"WHERE {where} AND NOT excluded ORDER BY time, position",
            [HUNG.encode(), *values],
        ).fetchall()
        ids, times, statuses, nodes, environments, layouts, numbers, targets, scores, hung = (
            zip(*rows, strict=True) if rows else [()] * 10
        )
        return History(
            subject,
            ids,
            np.array(times, dtype=float),
            statuses,
            self._texts_of(nodes, tuple[str, ...]),
            self._texts_of(environments, dict[str, str]),
            columns(self._texts_of(layouts, Layout), [array("d", row) for row in numbers]),
            tuple(map(bool, hung)),
            visits(self._texts_of(targets, tuple[str, ...]), [array("d", row) for row in scores]),
        )

    def _texts_of(self, keys: tuple[str, ...], kind: Any) -> tuple[Any, ...]:
        """Not remembered: every run may have a node list of its own."""
        rows = self.database.execute(f"SELECT key, json FROM texts WHERE {_among('key', set(keys))}")
        decoder = msgspec.json.Decoder(kind)
        texts = {key: decoder.decode(text) for key, text in rows}
        return tuple(texts[key] for key in keys)

    def records(self, kind: str, since: datetime | None, newest: int | None) -> list[Record]:
        start = since.timestamp() if since else -math.inf
        return self._records("kind = ? AND time >= ?", kind, start, newest=newest)

    def _records(self, where: str, *values: object, newest: int | None = None) -> list[Record]:
        query = f"SELECT DISTINCT json FROM records WHERE {where} ORDER BY time DESC, id DESC LIMIT ?"
        texts = self._column(query, *values, -1 if newest is None else newest)
        return [msgspec.json.decode(text, type=Record) for text in reversed(texts)]

    def damage(self) -> list[str]:
        return self._column("SELECT damage FROM archives WHERE damage IS NOT NULL")

    def revision(self) -> str:
        return "".join(self._column("SELECT value FROM state WHERE name = 'revision'"))


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)

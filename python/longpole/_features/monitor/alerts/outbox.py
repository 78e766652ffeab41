"""Records alerts and their deliveries: in the store, or on this host while the store takes no writes."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import LongpoleError
from longpole._store import Record, Store, cache

_LEASE_SECONDS = 900


class Outbox:
    """With nowhere to write, it forgets: an alert is better repeated than lost."""

    def __init__(self, path: Path, store: Store | None = None) -> None:
        """Without a ``store``, nothing at ``path`` is touched."""
        self._stores = [store] if store else []
        if spare := cache.place_for(path):
            self._stores.append(Store(spare.with_suffix(".alerts")))
        self._unsaved: list[Record] = []

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Gives False if another process is sending."""
        with ExitStack() as stack:
            held = True
            for store in self._stores:
                with suppress(LongpoleError):
                    held = stack.enter_context(store.lease("alerts", _LEASE_SECONDS))
                    break
            for store in self._stores:
                store.refresh()
            yield held

    def records(self, kind: str, since: datetime | None = None) -> list[Record]:
        saved = [
            record for store in self._stores if store.path.exists() for record in store.records(kind, since)
        ]
        return saved + [record for record in self._unsaved if record.kind == kind]

    def append(self, kind: str, data: Mapping[str, Any]) -> Record:
        for store in self._stores:
            with suppress(LongpoleError):
                return store.append(kind, data)
        record = Record(secrets.token_hex(8), kind, datetime.now(timezone.utc), msgspec.to_builtins(data))
        self._unsaved.append(record)
        return record

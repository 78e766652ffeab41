"""The store as its pages show it.

Release 0.1.0 stored a failed job's script, and its log as it was. Both may hold the configuration's secrets.
"""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._base.runs import OUTPUT, Run
from longpole._features.monitor.jobs import ended
from longpole._features.monitor.jobs.collect import STORED_LOG
from longpole._features.monitor.mask import HIDDEN, Mask
from longpole._store import Record, Store

_SCRIPT = "job.sh"
_SETUP = re.compile(r"^\{ (.*?)\n\} \|\| exit$", re.MULTILINE | re.DOTALL)


class PublicStore(Store):
    def runs(self, *args: Any, **kwargs: Any) -> list[Run]:
        return [self._shown(run) for run in super().runs(*args, **kwargs)]

    def run(self, id: str) -> Run:
        return self._shown(super().run(id))

    def files(self, id: str) -> list[str]:
        names = super().files(id)
        return [name for name in names if name not in (_SCRIPT, STORED_LOG)] if _SCRIPT in names else names

    def read(self, id: str, name: str) -> bytes:
        content = super().read(id, name)
        if name == OUTPUT and (mask := self._mask(id)):
            return mask.output(content.decode(errors="replace")).encode()
        return content

    def records(self, kind: str, since: datetime | None = None, newest: int | None = None) -> list[Record]:
        records = super().records(kind, since, newest)
        if kind != ended.KIND:
            return records
        return [
            replace(
                each, data={**each.data, "cause": self._cause(each.data.get("run"), each.data.get("cause"))}
            )
            for each in records
        ]

    def _shown(self, run: Run) -> Run:
        return replace(run, cause=self._cause(run.id, run.cause)) if run.cause else run

    def _cause(self, id: str | None, cause: str | None) -> str | None:
        try:
            mask = self._mask(id) if id and cause else None
        except (LongpoleError, OSError):  # its archive is damaged or gone
            return HIDDEN
        return mask.message(cause) if mask and cause else cause

    def _mask(self, id: str) -> Mask | None:
        if _SCRIPT not in super().files(id):
            return None
        return Mask(_SETUP.findall(super().read(id, _SCRIPT).decode(errors="replace")))

"""Some tools write each run to several files, in several formats."""

from collections.abc import Hashable, Sequence
from typing import Any

from longpole._base.runs import Entry
from longpole._inputs.formats import READERS

_IDENTIFY = {reader.tool: reader.identify for reader in READERS if reader.identify}


def best_reports(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Of the reports of one run, only the one that says most."""
    ranked = {
        at: _IDENTIFY[run.tool](run)
        for at, entry in enumerate(entries)
        if (run := entry.run).tool in _IDENTIFY and run.metrics and entry.files
    }
    best: dict[Hashable, Any] = {}
    for key, rank in ranked.values():
        best[key] = max(rank, best.get(key, rank))
    worse = {at for at, (key, rank) in ranked.items() if rank < best[key]}
    return tuple(entry for at, entry in enumerate(entries) if at not in worse)

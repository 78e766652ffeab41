"""Joins a month's archives into one, to spare inodes."""

import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from longpole._store import archive
from longpole._store.claims import has_died
from longpole._store.index_update import archives_in

LEFTOVER_SECONDS = 86400.0
CLAIM_SECONDS = 90 * 86400.0
_UNFINISHED = re.compile(rf"\.(?:longpole-)?[0-9a-f]+(?:\.(?P<writer>.+))?\{archive.PARTIAL}")


def pack_month(folder: Path) -> tuple[int, list[str]]:
    """How many files fewer there are, and what is damaged. A damaged archive stays as it is.

    The old archives go only once the new one has been read back. Readers count a run in both as one.
    """
    paths = [folder / name for name in sorted(archives_in(folder))]
    if len(paths) < 2:
        return 0, []
    sound, damage = {}, []
    for path in paths:
        try:
            sound[path] = archive.verify(path)
        except archive.DamagedError as error:
            damage.append(str(error))
    if len(sound) < 2:
        return 0, damage
    archive.verify(archive.write(folder, *_joined(sound)))
    for path in sound:
        path.unlink(missing_ok=True)
    return len(sound) - 1, damage


def _joined(parts: dict[Path, archive.Contents]) -> tuple[archive.Contents, archive.Members]:
    copies = [(path, filed) for path, contents in parts.items() for filed in contents.runs]
    copies.sort(key=lambda copy: (copy[1].revision, -copy[1].order))
    members = archive.Members()
    runs = [
        msgspec.structs.replace(
            filed, files={name: members.add(name, (path, member)) for name, member in filed.files.items()}
        )
        for path, filed in {filed.run.id: (path, filed) for path, filed in copies}.values()
    ]
    records = {record.id: record for contents in parts.values() for record in contents.records}
    return archive.Contents(runs=runs, records=list(records.values())), members


def remove_abandoned(folder: Path) -> None:
    """Unfinished files whose writer has died on this host, or has not written for a day."""
    for path in folder.glob(f".*{archive.PARTIAL}"):
        if named := _UNFINISHED.fullmatch(path.name):
            remove_older([path], -math.inf if has_died(named["writer"] or "") else LEFTOVER_SECONDS)


def remove_older(paths: Iterable[Path], seconds: float) -> None:
    """Files and empty folders."""
    for path in paths:
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > seconds:
                path.rmdir() if path.is_dir() else path.unlink()

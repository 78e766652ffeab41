"""For the commands that take files of samples, or else recorded probes."""

from dataclasses import dataclass

import click

from longpole._base.selection import Selection
from longpole._features.options import StoreOptions


@dataclass(frozen=True, kw_only=True)
class Stored(StoreOptions, Selection):
    def or_files(self, files: tuple[str, ...]) -> object:
        from longpole._features.runs.run import runs
        from longpole._store import Store

        if bool(files) == (self != Stored()):
            either = "Name a FILE, or choose stored probes with --store, --since, --file-system or the like"
            raise click.UsageError(f"{either}{', but not both' if files else ''}.")
        return files or runs(store=Store.existing(self.store).path, **vars(self.part(Selection)))

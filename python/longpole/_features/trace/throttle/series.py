"""The folder of a series' finished runs, from which an interrupted series goes on."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from longpole._base.errors import InputError

_LABEL = "longpole-series.json"


class Series:
    """A run is recorded as ``current``, and gets its own name once it has passed every check."""

    def __init__(self, out: Path, settings: Mapping[str, Any], force: bool) -> None:
        self.folder = out.with_name(f"{out.name}.runs")
        self.base, self.current, self.merged = (self.folder / name for name in ("base", "current", "merged"))
        label, wanted = self.folder / _LABEL, json.dumps({"longpole_series": 1, **settings})
        if self.folder.exists() and not label.is_file():
            raise InputError(f"{self.folder} is in the way of the runs. Name another folder with --out.")
        if self.folder.exists() and label.read_bytes() != wanted.encode():
            if self.base.exists() and not force:
                raise InputError(
                    f"{self.folder} holds the runs of another command, build or options. Repeat that "
                    "command to go on with them, or discard them with --force."
                )
            self.remove()
        self.folder.mkdir(exist_ok=True, mode=0o700)  # Its traces are not anonymised.
        label.write_text(wanted)

    def place(self, task: str, every: int) -> Path:
        return self.folder / f"{task}-every-{every}"

    def clear(self, trace: Path) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(trace)

    def remove(self) -> None:
        self.clear(self.folder)

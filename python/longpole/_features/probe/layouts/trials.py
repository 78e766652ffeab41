"""The probe's own directories and empty files, on which layouts are set and read.

The worker makes them, since the mount may hang, and it removes them even if this process is killed.
"""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from longpole._features.probe.failure import Failure
from longpole._features.probe.layouts.tools import ToolError, ToolHung
from longpole._worker import Worker, nanoseconds, raw_path

# The worker removes only what is named like this.
SUFFIX = ".longpole"

_REMOVAL_SECONDS = 10.0


@dataclass
class Trials:
    worker: Worker
    timeout: float
    _any_made: bool = False

    def directory(self, parent: Path, name: str) -> Path:
        return self._make(parent, name + SUFFIX, None)

    def file(self, parent: Path, directory: str) -> Path:
        """It is made as the probe makes its files, so it gets the layout that they would."""
        return self._make(parent, directory + SUFFIX, f"trial{SUFFIX}") / f"trial{SUFFIX}"

    def remove(self) -> tuple[str, ...] | None:
        """Returns the directories that remain, or None if there was nothing to remove."""
        if not self._any_made:
            return None
        self._any_made = False
        patience = nanoseconds(min(self.timeout, _REMOVAL_SECONDS))
        return tuple(self.worker.run("remove_trials", {"timeout": patience}))

    def _make(self, parent: Path, directory: str, file: str | None) -> Path:
        self._any_made = True
        job = {"parent": raw_path(parent), "directory": directory, "file": file}
        answer = self.worker.run("trial", job | {"timeout": nanoseconds(self.timeout)})
        if "Err" in answer:
            failure = msgspec.convert(answer["Err"], Failure)
            raise (ToolError if failure.errno else ToolHung)(failure.describe(self.timeout))
        return parent / str(answer["Ok"]) / directory

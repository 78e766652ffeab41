"""Jobs that look at directories and keep them tidy. Python never touches those, because they may hang."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from longpole._worker.failure import Leftover
from longpole._worker.protocol import Job, Message


class Mount(Message, frozen=True):
    filesystem: str = "unknown"
    point: str = "unknown"
    source: str = "unknown"
    options: str = "unknown"


class Place(Message, frozen=True):
    path: str
    device: int
    free_bytes: int | None
    accepts_direct: bool | None
    leftovers: tuple[Leftover, ...]
    mount: Mount = Mount()

    @property
    def is_memory(self) -> bool:
        return self.mount.filesystem in ("tmpfs", "ramfs", "devtmpfs")


class Survey(Message, frozen=True):
    version: str
    host: str
    kernel: str
    available_memory: int | None
    places: tuple[Place, ...]
    """The directory, and then any targets."""

    @property
    def targets(self) -> tuple[Place, ...]:
        """Where the requests go."""
        return self.places[1:] or self.places


class TakeSurvey(Job[Survey], frozen=True):
    directory: Path
    targets: Sequence[Path] = ()
    dry_run: bool = False


class InspectOutput(Job[Literal["nothing", "empty_file", "file", "not_a_file"]], frozen=True):
    path: Path


class MakeTrial(Job[Path], frozen=True):
    """A private directory to set a layout on or, with ``file``, an empty file in that."""

    parent: Path
    directory: str
    file: bool


class RemoveTrials(Job[tuple[str, ...] | None], frozen=True):
    """Gives the directories that remain, or None if there were no trials."""


class CleanupOnExit(Job[None], frozen=True):
    """Names the ranks' directories, which the worker removes if its session ends before others are named."""

    parents: Sequence[Path] = ()
    scratch: str = ""


class CleanupNow(Job[tuple[str, ...]], frozen=True):
    """Removes those at once, and gives the ones that remain or that this host cannot see."""

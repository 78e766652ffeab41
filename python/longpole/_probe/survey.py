"""What the worker finds in the directories. Python never touches them, because they may hang."""

import errno
from collections.abc import Sequence
from pathlib import Path

import msgspec

from longpole._base.errors import InputError
from longpole._launch import StopSignal, nanoseconds, raw_path, run_worker
from longpole._probe.failure import Failure
from longpole._probe.options import Options
from longpole._probe.result import ProbeError, ProbeInterrupted

_MISTAKES = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.EROFS, errno.ELOOP}


class Mount(msgspec.Struct, frozen=True):
    filesystem: str = "unknown"
    point: str = "unknown"
    source: str = "unknown"
    options: str = "unknown"


class Leftover(msgspec.Struct, frozen=True):
    path: str
    host: str
    fate: str


class Place(msgspec.Struct, frozen=True):
    path: str
    device: int
    free_bytes: int | None
    accepts_direct: bool | None
    leftovers: tuple[Leftover, ...]
    mount: Mount = Mount()

    @property
    def is_memory(self) -> bool:
        return self.mount.filesystem in ("tmpfs", "ramfs", "devtmpfs")


class Survey(msgspec.Struct, frozen=True):
    version: str
    host: str
    kernel: str
    available_memory: int | None
    places: tuple[Place, ...]
    """The directory, and then any targets."""
    out: str | None
    failure: Failure | None

    @property
    def targets(self) -> tuple[Place, ...]:
        """Where the requests go."""
        return self.places[1:] or self.places


def take_survey(
    directory: Path, targets: Sequence[Path], out: Path, options: Options, timeout: float, stop: StopSignal
) -> Survey:
    plan = {
        "directories": [raw_path(path) for path in (directory, *targets)],
        "first_written": 1 if targets else 0,
        "out": raw_path(out),
        "dry_run": options.dry_run,
        "timeout": nanoseconds(timeout),
    }
    survey = msgspec.convert(run_worker("survey", plan, stop), Survey)
    if stop.name:
        raise ProbeInterrupted(f"Stopped by {stop.name} before anything was measured.")
    if survey.failure:
        error = InputError if survey.failure.errno in _MISTAKES else ProbeError
        raise error(survey.failure.describe(timeout))
    if survey.out == "not_a_file":
        raise InputError(f"{out} is not a file, so the samples cannot be saved there.")
    if survey.out == "file" and not options.force:
        raise InputError(f"{out} exists. Name another file, or replace it with --force.")
    paths = [place.path for place in survey.targets]
    if repeated := next((path for path in paths if paths.count(path) > 1), None):
        raise InputError(f"Two targets are the same directory, {repeated}. Raise --concurrency instead.")
    return survey

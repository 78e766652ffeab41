"""What the worker finds in the directories. Python never touches them, because they may hang."""

import errno
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import msgspec

from longpole._base.errors import InputError
from longpole._features.probe.failure import Failure
from longpole._features.probe.options import Options
from longpole._features.probe.result import ProbeError
from longpole._worker import Ranks, Worker, nanoseconds, raw_path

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


def look_at_out(worker: Worker, out: Path, options: Options, timeout: float) -> str | None:
    """What is there now. Samples are saved on this host, wherever the ranks are."""
    found = _survey(worker, [], 0, out, options, timeout).out
    if found == "not_a_file":
        raise InputError(f"{out} is not a file, so the samples cannot be saved there.")
    if found == "file" and not options.force:
        raise InputError(f"{out} exists. Name another file, or replace it with --force.")
    return found


def take_survey(
    worker: Worker, directory: Path, targets: Sequence[Path], options: Options, timeout: float
) -> Survey:
    survey = _survey(worker, [directory, *targets], 1 if targets else 0, None, options, timeout)
    paths = [place.path for place in survey.targets]
    if repeated := next((path for path in paths if paths.count(path) > 1), None):
        raise InputError(f"two targets are the same directory, {repeated}. Raise --concurrency instead.")
    return survey


def _survey(
    worker: Worker,
    places: Sequence[Path],
    first_written: int,
    out: Path | None,
    options: Options,
    timeout: float,
) -> Survey:
    plan = {
        "directories": [raw_path(path) for path in places],
        "first_written": first_written,
        "out": out and raw_path(out),
        "dry_run": options.dry_run,
        "timeout": nanoseconds(timeout),
    }
    survey = msgspec.convert(worker.run("survey", plan), Survey)
    if survey.failure:
        raise_for(survey.failure, worker, timeout)
    return survey


def raise_for(failure: Failure, worker: Worker, timeout: float) -> NoReturn:
    """Of a failure before anything was measured."""
    error = InputError if failure.errno in _MISTAKES else ProbeError
    raise error(failure.describe(timeout, name_host=isinstance(worker, Ranks)))

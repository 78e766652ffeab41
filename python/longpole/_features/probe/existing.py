"""Reads of data that the run has not just written: the user's own files, or a data set that is kept."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.units import format_size, format_value
from longpole._features.probe.layouts.placement import Placement, Target
from longpole._features.probe.options import ParsedOptions, Step
from longpole._worker.directory_jobs import Survey
from longpole._worker.probe_jobs import Blocks, DataFile, Extent, FindData, KeepData
from longpole._worker.session import WorkerSession

FOLDER = "longpole-data-set"
# Many files spread over many servers.
_FILE_BYTES = 64 * 2**20
# Of the free space or memory. Other people need the rest.
SAFE_SHARE = 0.9
_WARM_SECONDS = 3600
_DAY = 86400
# ZFS counts a file's blocks only with its next transaction group. Until then the file seems to have holes.
_ALLOCATION_SECONDS = 30
# O_DIRECT needs aligned offsets, and this is the largest page.
_ALIGNMENT = 64 * 2**10


@dataclass(frozen=True)
class ExistingData:
    by_target: Sequence[Sequence[DataFile]] = ()
    written: int = 0
    """The bytes that this run added to the data set, or in a dry run would add."""
    origin: str = ""

    @property
    def files(self) -> list[DataFile]:
        return [file for files in self.by_target for file in files]

    @property
    def settings(self) -> dict[str, str]:
        if not self.files:
            return {"read_data": self.origin} if self.origin else {}
        changed = datetime.fromtimestamp(max(file.modified for file in self.files)).astimezone()
        return {
            "read_data": self.origin,
            "read_data_bytes": str(sum(file.bytes for file in self.files)),
            "read_data_changed": changed.isoformat(timespec="seconds"),
        }

    def divided(self, demands: Mapping[Step, int]) -> dict[Step, tuple[Blocks, ...]]:
        """Gives each kind of read its own part of every target's files, in proportion to its bytes."""
        divided: dict[Step, tuple[Blocks, ...]] = dict.fromkeys(demands, ())
        first = 0
        for files in self.by_target:
            unread = {first + index: range(file.bytes) for index, file in enumerate(files)}
            each = sum(file.bytes for file in files) / sum(demands.values())
            # The largest requests are the hardest to place, so they choose first.
            for step in sorted(demands, key=lambda step: -step.size):
                divided[step] += (_take(unread, step.size, int(each * demands[step] / step.size)),)
            first += len(files)
        return divided


def _take(unread: dict[int, range], size: int, wanted: int) -> Blocks:
    extents, taken = [], 0
    for file, span in unread.items():
        if blocks := min(len(span) // size, wanted - taken):
            taken += blocks
            extents.append(Extent(file, span.start, taken))
            unread[file] = span[-(-blocks * size // _ALIGNMENT) * _ALIGNMENT :]
    return Blocks(tuple(extents), random.getrandbits(64))


def find_data(
    session: WorkerSession, directory: Path, placement: Placement, options: ParsedOptions, survey: Survey
) -> ExistingData:
    """Writes what a data set lacks."""
    sizes = [step.size for step in placement.cycle if options.file_life(step) == "existing"]
    if not sizes:
        return ExistingData()

    def files(path: Path) -> tuple[DataFile, ...]:
        return session.run(FindData(path, min(sizes), may_be_missing=options.data_set is not None))

    if options.data_set is None:
        found = {file.identity: file for path in options.read_from for file in files(Path(path))}
        if not found:
            raise InputError(
                f"--read-from found no readable file of {format_size(min(sizes))} or more in "
                f"{', '.join(map(str, options.read_from))}. Files with holes are left out."
            )
        return ExistingData([list(found.values())], origin="existing files")

    # A pinned target is a directory of this run's own, and its files keep their OST when they are moved.
    folders = [
        directory / FOLDER / f"ost-{target.name}" if options.osts else target.directory / FOLDER / "default"
        for target in placement.targets
    ]
    each, largest = options.data_set // len(folders), max(sizes)

    def kept() -> list[list[DataFile]]:
        return [
            [file for file in files(folder) if _is_on(target, file)]
            for target, folder in zip(placement.targets, folders, strict=True)
        ]

    def lacks(by_target: Sequence[Sequence[DataFile]]) -> list[int]:
        return [max(each - sum(file.bytes for file in one), 0) for one in by_target]

    lacking = [-(-count // largest) * largest for count in lacks(kept())]
    _check_room(sum(lacking), options, survey)
    file_bytes = -(-_FILE_BYTES // largest) * largest
    for target, folder, count in zip(placement.targets, folders, lacking, strict=True):
        for done in range(0, 0 if options.dry_run else count, file_bytes):
            session.run(KeepData(target.directory, folder, min(file_bytes, count - done)))
    deadline = time.monotonic() + _ALLOCATION_SECONDS
    while any(lacks(whole := kept())) and not options.dry_run:
        if time.monotonic() > deadline:
            raise InputError(
                "the file system reports holes or too few blocks in the data set that was just written, so "
                f"reads of it might reach no disk. Remove {FOLDER} under {directory}, and go without."
            )
        time.sleep(0.5)
    return ExistingData(whole, sum(lacking), "data set")


def _is_on(target: Target, file: DataFile) -> bool:
    """To empty an OST, a site moves its files to others."""
    pinned = target.stripes[1] if target.stripes else ()
    return not (pinned and file.osts) or set(pinned) == set(file.osts)


def _check_room(needed: int, options: ParsedOptions, survey: Survey) -> None:
    if options.max_bytes is not None and needed >= options.max_bytes:
        raise InputError(f"the data set lacks {format_size(needed)}, which --max-bytes does not allow.")
    free = {place.device: place.free_bytes for place in survey.targets if place.free_bytes is not None}
    if free and needed > SAFE_SHARE * len(free) * min(free.values()):
        raise InputError(
            f"not enough free space: the data set lacks {format_size(needed)}. Try a smaller --data-set."
        )


def describe_reads(settings: Mapping[str, str]) -> str:
    """Which kind of read the samples with these ``settings`` are about."""
    origin = settings.get("read_data", "just written")
    if origin == "just written":
        return (
            "These reads are of data that was just written, so a server's memory may have answered them. "
            "To measure its disks, use --read-from or --data-set."
        )
    sentence = f"These reads are of {'a kept data set' if origin == 'data set' else origin}, no block twice."
    try:
        started, changed = (
            datetime.fromisoformat(settings[name]) for name in ("started", "read_data_changed")
        )
    except (KeyError, ValueError):  # several runs, or a dry one
        return sentence
    age = max((started - changed).total_seconds(), 1)
    warm = ", so a server may still have had it in memory" * (age < _WARM_SECONDS)
    old = f"{age / _DAY:,.0f} days" if age > 2 * _DAY else format_value(age, "s")
    return f"{sentence} The newest file was {old} old{warm}."

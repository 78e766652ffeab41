"""The worker's answers, and what they mean for the user."""

import errno
import os
import shlex
from collections.abc import Iterator

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.results import Caveat
from longpole._base.units import format_size, format_value
from longpole._base.wording import counted
from longpole._features.show.activity import Activity
from longpole._features.show.trace_warnings import TraceWarnings

_MISTAKES = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.EROFS, errno.ELOOP}
_ADVICE = {
    errno.EDQUOT: " --dry-run says how much of your quota a replay needs.",
    errno.EMFILE: " Raise ulimit -n, or spread the replay with --launcher.",
    errno.EAGAIN: " Raise ulimit -u, or spread the replay with --launcher.",
}
_LATE_SHARE = 0.05
_LATE_SECONDS = 0.02


class Trouble(msgspec.Struct, frozen=True):
    """A call that failed or, without ``errno``, never returned."""

    action: str
    path: str
    host: str
    errno: int | None

    def __str__(self) -> str:
        path = "".join(letter if letter.isprintable() else "?" for letter in self.path)
        return f"{self.action} {path} on {self.host}: {os.strerror(self.errno or errno.ETIMEDOUT)}"

    def error(self, directory: str, timeout: float, aftermath: str = "") -> LongpoleError:
        if self.errno is None:
            return LongpoleError(
                f"timed out: a call in {directory} on {self.host} did not return within "
                f"{format_value(timeout, 's')}. If the storage is only slow, raise --timeout.{aftermath}"
            )
        if self.action.startswith("see ") and self.errno == errno.ENOENT:
            return InputError(
                f"{directory} is not shared: {self.host} cannot see what rank 0 made there. "
                "To replay on a node's own disk, run on that node with --launcher local."
            )
        kind = InputError if self.action == "use" and self.errno in _MISTAKES else LongpoleError
        return kind(f"cannot {self}.{_ADVICE.get(self.errno, '')}{aftermath}")


class Leftover(msgspec.Struct, frozen=True):
    path: str
    fate: str


class Place(msgspec.Struct, frozen=True):
    path: str
    free_bytes: int | None
    leftovers: tuple[Leftover, ...]
    mount: dict[str, str] = {}

    def warnings(self) -> Iterator[Caveat]:
        for found in self.leftovers:
            if found.fate == "removed":
                yield Caveat(
                    "leftovers_removed", f"removed {found.path}, which a killed run had left behind."
                )
            else:
                advice = f"If no run is under way there: rm -r {shlex.quote(found.path)}"
                yield Caveat("leftovers", "another run has a directory in the same place.", advice)


class Survey(msgspec.Struct, frozen=True):
    places: tuple[Place, ...]
    failure: Trouble | None


class Demands(msgspec.Struct, frozen=True):
    disk_bytes: int
    input_files: int
    input_bytes: int
    threads: int
    spins: bool
    traced_hosts: int
    hosts: int
    short_of_memory: tuple[str, int, int] | None


class Run(msgspec.Struct, frozen=True):
    portrait: Activity
    lateness: float
    refused: int
    first_refusal: Trouble | None
    mended: int
    went_without_direct: bool


class Account(msgspec.Struct, frozen=True):
    original: Activity
    doubts: TraceWarnings
    needs: Demands
    runs: tuple[Run, ...]
    failure: Trouble | None
    interrupted: bool
    lost_ranks: tuple[int, ...]
    left_behind: str | None

    def refuse_the_impossible(self, place: Place) -> None:
        if self.doubts.cycle:
            raise InputError(self.doubts.describe_cycle())
        if place.free_bytes is not None and self.needs.disk_bytes > place.free_bytes:
            raise InputError(
                f"the replay needs {format_size(self.needs.disk_bytes)} in {place.path}, which has "
                f"{format_size(place.free_bytes)} free. Nothing was written."
            )
        if self.needs.short_of_memory:
            host, needed, spare = self.needs.short_of_memory
            raise InputError(
                f"the replay needs {format_size(needed)} of buffers on {host}, which has "
                f"{format_size(spare)} to spare. Spread it over more hosts with --launcher."
            )

    def warnings(self, mode: str) -> Iterator[Caveat]:
        yield from self.doubts.warnings(self.original.seconds)
        traced, hosts = self.needs.traced_hosts, self.needs.hosts
        if traced > hosts:
            message = f"the ranks of {traced:,} hosts share the links and caches of {counted(hosts, 'host')}."
            yield Caveat("fewer_hosts", message, "To keep them apart, start as many hosts with --launcher.")
        if 0 < traced < hosts:
            message = f"only {traced:,} of the {hosts:,} hosts take part, as the trace has no more."
            yield Caveat("idle_hosts", message)
        if self.runs:
            yield from self._about_runs(mode)
        if self.left_behind:
            advice = "The next run there from this host will try again."
            yield Caveat("not_removed", f"could not remove {self.left_behind}.", advice)

    def _about_runs(self, mode: str) -> Iterator[Caveat]:
        if (run := max(self.runs, key=lambda run: run.refused)).refused:
            yield Caveat(
                "calls_failed",
                f"{counted(run.refused, 'call')} that had worked in the trace failed here, such as "
                f"{run.first_refusal}.",
            )
        if mended := max(run.mended for run in self.runs):
            yield Caveat(
                "missing_data",
                f"a file or its data was missing for {counted(mended, 'call')}, and was made on the spot.",
                "Something that the trace does not show had written it. The time includes making it.",
            )
        if any(run.went_without_direct for run in self.runs):
            yield Caveat(
                "no_direct_io",
                "this storage refused O_DIRECT, so each such transfer was written out and evicted instead.",
            )
        run = min(self.runs, key=lambda run: run.lateness)
        is_late = run.lateness > max(_LATE_SHARE * run.portrait.seconds, _LATE_SECONDS)
        if is_late and mode in ("causal", "think-limited"):
            yield Caveat(
                "replayer_late",
                f"{format_value(run.lateness, 's')} of the time was the replayer's own delay.",
                "Use a quieter host, or more cores with --launcher.",
            )

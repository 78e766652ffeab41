"""What a probe is asked to do, checked for sense before anything is touched."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from longpole._base.arguments import whole_number
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.options import one_of
from longpole._features.probe.layouts.osts import OstChoice

if TYPE_CHECKING:
    from longpole._features.probe.layouts.of_jobs import JobLayouts

DATA_OPS = ("write", "read")
OPS = (*DATA_OPS, "create", "stat", "open", "chmod", "remove")
MAPPED_OPS = ("fault", "fault-near", "map-write", "map-sync", "map-flush")
PREPARED_OPS = (
    *MAPPED_OPS,
    *("lookup", "lookup-directory", "lookup-new", "lookup-missing", "lookup-old", "lookup-listed"),
    *("fstat", "stat-written", "stat-read", "read-reopened", "read-written", "read-patched", "read-late"),
    *("close", "flush", "flush-late", "sync", "sync-appended", "sync-directory"),
    *("list", "mkdir", "rename", "chown", "truncate", "lock"),
)
"""For a trace: calls in a known state of the client's caches. crates/worker's ``prepared.rs`` has them."""
APIS = ("posix", "mpiio", "mpiio-collective")
CACHES = ("bypass", "keep")
BYPASSES = ("auto", "direct", "sync", "fsync")
FILES = ("kept", "open", "fresh")
STREAMED = "streamed"
"""A file that is not cached is read from its start, with read-ahead."""
STREAM = "stream"
"""What the samples call such a read."""
UNALIGNED_WRITE = "write-unaligned"

_MOST_RANKS = 2**20
_MOST_STRIPES = 2000

# Open MPI's limits, which are the lower ones.
_LONGEST_HINT_KEY = 35
_LONGEST_HINT_VALUE = 255
_LAYOUT_HINTS = (
    "striping_factor",
    "striping_unit",
    "stripe_width",
    "stripe_size",
    "romio_lustre_start_iodevice",
)


@dataclass(frozen=True)
class Recording:
    """Where and as what a run is stored. None is the default."""

    kernel: str
    store: StrPath | None
    resource: str | None


@dataclass(frozen=True)
class Step:
    """A round of ``concurrency`` requests of ``size`` bytes, which is 0 for an operation on metadata."""

    op: str
    size: int
    concurrency: int
    api: str = "posix"
    cache: str = "bypass"
    stripe_count: int | None = None
    stripe_size: int | None = None
    """If the request is split, by default one stripe for each target."""
    native_stripes: bool = False
    """Whether the file system deals out the stripes, and not the worker."""
    habit: str | None = None
    """What programs do, back to back: one of ``GROWTHS`` to write new blocks, or ``STREAMED``.

    For a call that moves no data, whether its file is kept or fresh."""
    per_file: int | None = None
    """The most blocks in a file that grows or is read in order."""
    unaligned: bool = False
    """Whether it stands for writes that begin within a page. Its size is then no whole number of pages."""
    shares_file: bool = False
    """For a call that moves no data: whether all ranks use one file, which is kept."""
    file_length: int | None = None
    """For a transfer: all ranks use one file of about this length, each at a place of its own."""
    uses: float | None = field(default=None, compare=False)
    """How many of a job's requests it stands for. The steps then share the time by what they cost it."""
    one_host: bool = False
    """Whether a round comes from one host, and not from as many as it can."""

    def __post_init__(self) -> None:
        if not (self.habit and self.op in PREPARED_OPS):
            one_of("--op", self.op, OPS)
        one_of("--api", self.api, APIS)
        one_of("--cache", self.cache, CACHES)
        whole_number("--concurrency", self.concurrency, 1, _MOST_RANKS)
        if self.moves_data:
            whole_number("--size", self.size, 1)
        elif self.op in OPS and (self.size, self.api, self.stripe_count) != (0, "posix", None):
            raise InputError(f"{self.op} moves no data, so it has no size, stripes or MPI-IO.")
        if self.stripe_count is not None:
            whole_number("--stripe-count", self.stripe_count, 1, _MOST_STRIPES)
            if self.stripe_size is None and self.is_split:
                object.__setattr__(self, "stripe_size", -(-self.size // self.stripe_count))
        elif self.stripe_size is not None:
            raise InputError("--stripe-size needs --stripe-count.")
        if self.stripe_size is not None:
            whole_number("--stripe-size", self.stripe_size, 1)

    @property
    def moves_data(self) -> bool:
        return self.op in DATA_OPS

    @property
    def label(self) -> str:
        """Its operation, as the samples name it."""
        return STREAM if self.habit == STREAMED else UNALIGNED_WRITE if self.unaligned else self.op

    @property
    def needs_bypass(self) -> bool:
        """Whether each request by itself has to get past the cache."""
        return self.moves_data and self.cache == "bypass" and self.habit != STREAMED

    @property
    def is_split(self) -> bool:
        return self.stripe_count is not None and not self.native_stripes

    def striped(self, count: int | None, size: int | None) -> "Step":
        """The same step, on files that the file system has given this layout."""
        return replace(self, stripe_count=count, stripe_size=size, native_stripes=count is not None)

    def stripes_touched(self, count: int, size: int, shared_file: bool) -> int:
        """Of ``count`` stripes of ``size`` bytes: by a request, or by a round if it shares the file."""
        return min(count, -(-(self.round_bytes if shared_file else self.size) // size))

    @property
    def round_bytes(self) -> int:
        return self.size * self.concurrency

    @property
    def shares(self) -> tuple[int, ...]:
        """The bytes of a request that go to each of its targets, largest first."""
        if not (self.is_split and self.stripe_count and self.stripe_size):
            return (self.size,)
        width = self.stripe_size
        laps, rest = divmod(self.size, self.stripe_count * width)
        shares = (laps * width + min(max(rest - part * width, 0), width) for part in range(self.stripe_count))
        return tuple(filter(None, shares))


@dataclass(frozen=True)
class Climb:
    """The concurrency rises as far as the budgets allow, with several requests from a rank if need be."""

    goal: int
    highest: int


@dataclass(frozen=True, kw_only=True)
class ParsedOptions:
    """As the arguments of ``probe``, in seconds and bytes. None leaves the choice to longpole."""

    rounds: int | None = None
    duration: float | None = None
    max_bytes: int | None = None
    budget_is_goal: bool = False
    climb: Climb | None = None
    launcher: str | Sequence[str] | None = None
    targets: tuple[str, ...] = ()
    osts: OstChoice | None = None
    job_layouts: "JobLayouts | None" = None
    pins_if_possible: bool = False
    """On Lustre, use files of one stripe on a few OSTs. If that cannot be done, carry on without."""
    shared_file: bool = False
    rereads_own_files: bool = False
    """Across hosts, a read that keeps the cache is of a file that its own host has written."""
    read_from: tuple[StrPath, ...] = ()
    data_set: int | None = None
    hints: tuple[tuple[str, str], ...] = ()
    bypass: str = "auto"
    files: str | None = None
    back_to_back: bool = False
    interval: float = 0.0
    timeout: float | None = None
    recording: Recording | None = None
    force: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        counts = {"--rounds": self.rounds, "--max-bytes": self.max_bytes, "--data-set": self.data_set}
        for flag, count in counts.items():
            if count is not None:
                whole_number(flag, count, 1)
        for flag, seconds in (("--duration", self.duration), ("--timeout", self.timeout)):
            if seconds is not None and not seconds > 0:
                raise InputError(f"{flag} must be longer than zero.")
        if "" in self.targets:
            raise InputError("a --target is empty. Is a shell variable unset?")
        if self.osts and self.targets:
            raise InputError("--osts and --target both say where the files go. Leave one out.")
        for key, value in self.hints:
            _check_hint(key, value)
        if self.back_to_back and self.interval:
            raise InputError("--interval contradicts --back-to-back. Leave one out.")

    @property
    def leaves_amount_open(self) -> bool:
        """Whether the user has said neither how much to do nor how often."""
        return self.rounds is None and self.max_bytes is None and not self.interval

    @property
    def reads_existing_files(self) -> bool:
        return bool(self.read_from or self.data_set)

    @property
    def hints_set_layout(self) -> bool:
        return any(key in _LAYOUT_HINTS for key, _ in self.hints)

    def file_life(self, step: Step) -> str:
        if step.habit:
            return step.habit
        if not step.moves_data:
            return "fresh"
        if step.op == "read" and self.reads_existing_files:
            return "existing"
        if (step.op, self.files) == ("read", "fresh"):
            return "kept"
        # Network file systems write a file back when it is closed, which would defeat the cache.
        return self.files or ("open" if step.cache == "keep" else "kept")


def _check_hint(key: str, value: str) -> None:
    fits = 0 < len(key.encode()) <= _LONGEST_HINT_KEY and 0 < len(value.encode()) <= _LONGEST_HINT_VALUE
    if not (fits and f"{key}{value}".isprintable()):
        raise InputError(
            f'"{key}={value}" is not a hint. Write it like cb_nodes=4, with at most {_LONGEST_HINT_KEY} '
            f"characters in the key and {_LONGEST_HINT_VALUE} in the value."
        )

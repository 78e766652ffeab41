"""What a probe is asked to do, checked for sense before anything is touched."""

from collections.abc import Collection
from dataclasses import dataclass

from longpole._base.errors import InputError

OPS = ("write", "read")
APIS = ("posix",)
CACHES = ("bypass", "keep")
BYPASSES = ("auto", "direct", "sync", "fsync")
FILES = ("kept", "open", "fresh")

_MOST_RANKS = 2**14
_LARGEST_COUNT = 2**62


@dataclass(frozen=True)
class Step:
    """A round of ``concurrency`` requests of ``size`` bytes."""

    op: str
    size: int
    concurrency: int

    def __post_init__(self) -> None:
        _check_choice("--op", self.op, OPS)
        _check_count("--size", self.size)
        _check_count("--concurrency", self.concurrency, _MOST_RANKS)

    @property
    def round_bytes(self) -> int:
        return self.size * self.concurrency


@dataclass(frozen=True, kw_only=True)
class Options:
    """As the arguments of ``probe``, in seconds and bytes. None leaves the choice to longpole."""

    rounds: int | None = None
    duration: float | None = None
    max_bytes: int | None = None
    budget_is_goal: bool = False
    targets: tuple[str, ...] = ()
    api: str = "posix"
    cache: str = "bypass"
    bypass: str = "auto"
    files: str | None = None
    back_to_back: bool = False
    interval: float = 0.0
    timeout: float | None = None
    force: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        _check_choice("--api", self.api, APIS)
        _check_choice("--cache", self.cache, CACHES)
        _check_choice("--bypass", self.bypass, BYPASSES)
        _check_choice("--files", self.file_life, FILES)
        for flag, count in (("--rounds", self.rounds), ("--max-bytes", self.max_bytes)):
            if count is not None:
                _check_count(flag, count)
        for flag, seconds in (("--duration", self.duration), ("--timeout", self.timeout)):
            if seconds is not None and not seconds > 0:
                raise InputError(f"{flag} must be longer than zero.")
        if self.cache == "keep" and self.bypass != "auto":
            raise InputError(f"--bypass {self.bypass} contradicts --cache keep. Leave one out.")
        if self.back_to_back and self.interval:
            raise InputError("--interval contradicts --back-to-back. Leave one out.")

    @property
    def file_life(self) -> str:
        # Network file systems write a file back when it is closed, which would defeat the cache.
        return self.files or ("open" if self.cache == "keep" else "kept")


def _check_choice(flag: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f'{flag} cannot be "{value}". Choose from: {", ".join(choices)}.')


def _check_count(flag: str, value: int, most: int = _LARGEST_COUNT) -> None:
    if value < 1:
        raise InputError(f"{flag} must be at least 1, not {value}.")
    if value > most:
        raise InputError(f"{flag} must be at most {most:,}, not {value:,}.")

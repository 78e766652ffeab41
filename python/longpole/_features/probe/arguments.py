"""The public function, which turns sizes, lists and sweeps as people write them into a cycle of steps."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Any

from longpole._base.arguments import Paths, Size, Time, several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.options import REQUIRED, option, repeatable, switch, takes
from longpole._base.units import parse_size, parse_time
from longpole._features.options import LaunchOptions
from longpole._features.probe.layouts.osts import OstChoice
from longpole._features.probe.options import (
    APIS,
    BYPASSES,
    CACHES,
    DATA_OPS,
    FILES,
    OPS,
    ParsedOptions,
    Recording,
    Step,
)
from longpole._features.probe.result import Probe, Progress
from longpole._features.probe.run import run_cycle

Several = int | str | Iterable[int | str]


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(LaunchOptions):
    """What everything that probes takes. ``parsed`` gives it in seconds and bytes."""

    targets: Paths = repeatable("SUBDIR", "Send requests here.", flag="--target")
    max_bytes: Size | None = option("SIZE", "Move no more than this, set-up included.")
    timeout: Time | None = option("TIME", "Call the mount hung after this long.  [default: 60s or more]")
    force: bool = switch("Replace the files that it writes, whatever they hold.")
    dry_run: bool = switch("Show the plan and its budgets, and write nothing.")
    progress: Callable[[Progress], None] | None = None

    def parsed(self, **more: Any) -> ParsedOptions:
        return ParsedOptions(
            launcher=self.launcher,
            targets=several(self.targets),
            max_bytes=None if self.max_bytes is None else parse_size(self.max_bytes),
            timeout=None if self.timeout is None else parse_time(self.timeout),
            force=self.force,
            dry_run=self.dry_run,
            **more,
        )


@dataclass(frozen=True, kw_only=True)
class RecordOptions(MeasureOptions):
    read_from: Paths = repeatable(
        "PATH", "Read this file, or those in this folder, in place of data just written."
    )
    data_set: Size | None = option("SIZE", "Read a data set of this size, which stays in DIR for later runs.")
    record: bool = switch("Also keep the run and its samples in the store.")
    store: StrPath | None = option("DIR", "Record into this store.")
    resource: str | None = option("NAME", "Record under this cluster.  [default: Slurm's, or the host]")

    def parsed(self, **more: Any) -> ParsedOptions:
        data_set = None if self.data_set is None else parse_size(self.data_set)
        return super().parsed(read_from=several(self.read_from), data_set=data_set, **more)

    def recording(self, kernel: str) -> Recording | None:
        wanted = self.record or self.store or self.resource
        return Recording(kernel, self.store, self.resource) if wanted else None


@dataclass(frozen=True, kw_only=True)
class CycleOptions(MeasureOptions):
    out: StrPath = option("FILE.csv", "The CSV to write; gzip if it ends in .gz.", REQUIRED)
    concurrency: Several | None = repeatable(
        "M",
        "Requests per round: a number, list or range.  "
        "[default: all ranks; without a launcher 1, or one for each target]",
        None,
    )
    rounds: int | None = option("N", "Rounds of each operation, size and concurrency.")
    duration: Time | None = option("TIME", "Stop after this long, like 30s or 12h.")
    bypass: str = option(
        BYPASSES,
        "O_DIRECT, O_SYNC or fsync.  [default: O_DIRECT where it works, and otherwise fsync]",
        "auto",
    )

    def parsed(self, **more: Any) -> ParsedOptions:
        rounds = None if self.rounds is None else _parse_count(str(self.rounds))
        duration = None if self.duration is None else parse_time(self.duration)
        return super().parsed(**{"rounds": rounds, "duration": duration, "bypass": self.bypass} | more)


@dataclass(frozen=True)
class ProbeOptions(CycleOptions, RecordOptions):
    directory: StrPath
    _: KW_ONLY
    op: str | Iterable[str] = repeatable(
        "OP", "write, read, create, stat, open, chmod, remove, or a list.", "write", words=OPS
    )
    size: Several = repeatable(
        "SIZE", "Bytes per request, a list like 4k,1MiB, or a doubling range like 512KiB..1GiB.", "1MiB"
    )
    cache: str | Iterable[str] = repeatable(
        "HOW", "bypass, keep or both: bypass,keep.", "bypass", words=CACHES
    )
    files: str | None = option(
        FILES,
        "Reopen a kept file for each request, hold it open, or create a fresh one for each write.  "
        "[default: kept; open with --cache keep]",
    )
    api: str | Iterable[str] = repeatable(
        "API", "posix, mpiio, mpiio-collective, or a list.", "posix", words=APIS
    )
    hints: Mapping[str, str | int] | str | Iterable[str] = repeatable(
        "KEY=VALUE", "A hint for MPI-IO.", flag="--hint"
    )
    shared_file: bool = switch("One file for all ranks. Collective MPI-IO implies it.")
    osts: Several | None = repeatable(
        "OSTS", "Pin files to these OSTs of Lustre, or bricks of GlusterFS: all, any:16 or 0,3,7-9.", None
    )
    stripe_count: Several | None = repeatable(
        "K", "Stripes of a file on Lustre; with --target, parts of a request. A number, list or range.", None
    )
    stripe_size: Several | None = repeatable(
        "SIZE", "Bytes in a stripe.  [default: Lustre's, or with --target size / K]", None
    )
    back_to_back: bool = switch("Start each request without waiting for the round.")
    interval: Time = option("TIME", "Start at most one round in this time.", 0)


@takes(ProbeOptions)
def probe(options: ProbeOptions) -> Probe:
    """Times requests in ``directory``, and saves one row for each in ``out``.

    Where one value or several may be given, every combination gets ``rounds`` rounds, and they take turns.

    Raises ``InputError`` if nothing could be started, ``ProbeError`` if the run fails, and a
    ``KeyboardInterrupt`` after a signal. The samples up to then are in ``out``.
    """
    parsed = options.parsed(
        osts=None if options.osts is None else OstChoice.parse(options.osts),
        shared_file=options.shared_file,
        hints=_pairs(options.hints),
        files=options.files,
        back_to_back=options.back_to_back,
        interval=parse_time(options.interval),
        recording=options.recording("probe"),
    )
    ops, sizes, caches, apis = (
        _words(options.op),
        parse_sizes(options.size),
        _words(options.cache),
        _words(options.api),
    )
    counts = (
        [1 if parsed.osts else None] if options.stripe_count is None else parse_counts(options.stripe_count)
    )
    widths = [None] if options.stripe_size is None else parse_sizes(options.stripe_size)

    def cycle(ranks: int | None) -> list[Step]:
        usual = ranks or (len(parsed.targets) if options.stripe_count is None else 1) or 1
        levels = [usual] if options.concurrency is None else parse_counts(options.concurrency)
        steps = (
            Step(name, length, level, interface, caching, count, width, bool(count) and not parsed.targets)
            if name in DATA_OPS
            else Step(name, 0, level, cache=caching)
            for length, level, count, width, interface, caching, name in product(
                sizes, levels, counts, widths, apis, caches, ops
            )
        )
        return list(dict.fromkeys(steps))

    cycle(None)  # A slip shows now, and not after a wait in the scheduler's queue.
    return run_cycle(options.directory, cycle, options.out, parsed, options.progress)


def parse_counts(given: Several) -> list[int]:
    return _numbers(given, _parse_count)


def parse_sizes(given: Several) -> list[int]:
    return _numbers(given, parse_size)


def _pairs(hints: Mapping[str, str | int] | str | Iterable[str]) -> tuple[tuple[str, str], ...]:
    if not isinstance(hints, Mapping):
        hints = dict(hint.partition("=")[::2] for hint in ([hints] if isinstance(hints, str) else hints))
    return tuple(sorted((key.strip(), str(value).strip()) for key, value in hints.items()))


def _words(given: Several) -> list[str]:
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    words = []
    for item in map(str, items):
        if re.search(r"\d,0\d\d", item):
            raise InputError(f'"{item}" would be read as a list. Write a number without commas.')
        words += [word.strip() for word in item.split(",")]
    return words


def _numbers(given: Several, parse: Callable[[str], int]) -> list[int]:
    numbers = []
    for word in _words(given):
        first, is_range, last = word.partition("..")
        numbers += _doubling(parse(first), parse(last), word) if is_range else [parse(word)]
    return numbers


def _doubling(first: int, last: int, word: str) -> list[int]:
    """Both ends are included, even if doubling does not land on the last."""
    if not 0 < first <= last:
        raise InputError(f'the range "{word}" must start above zero and go up.')
    return [first << power for power in range(last.bit_length()) if first << power < last] + [last]


def _parse_count(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise InputError(f'"{word}" is not a whole number.') from None

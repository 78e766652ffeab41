"""The public function, which turns sizes, lists and sweeps as people write them into a cycle of steps."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

from longpole._base.errors import InputError
from longpole._base.units import parse_size, parse_time
from longpole._features.probe.layouts.osts import OstChoice
from longpole._features.probe.options import DATA_OPS, Options, Recording, Step
from longpole._features.probe.result import Probe, Progress
from longpole._features.probe.run import run_cycle

AnyPath = str | os.PathLike[str]
Several = int | str | Iterable[int | str]


def probe(
    directory: AnyPath,
    *,
    out: AnyPath,
    op: str | Iterable[str] = "write",
    size: Several = "1MiB",
    rounds: int | None = None,
    concurrency: Several | None = None,
    cache: str | Iterable[str] = "bypass",
    api: str | Iterable[str] = "posix",
    launcher: str | Sequence[str] | None = None,
    targets: AnyPath | Iterable[AnyPath] = (),
    osts: Several | None = None,
    stripe_count: Several | None = None,
    stripe_size: Several | None = None,
    shared_file: bool = False,
    read_from: AnyPath | Iterable[AnyPath] = (),
    data_set: int | str | None = None,
    hints: Mapping[str, str | int] | str | Iterable[str] = (),
    bypass: str = "auto",
    files: str | None = None,
    back_to_back: bool = False,
    interval: float | str = 0,
    duration: float | str | None = None,
    max_bytes: int | str | None = None,
    timeout: float | str | None = None,
    record: bool = False,
    store: AnyPath | None = None,
    resource: str | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Probe:
    """Times requests in ``directory``, and saves one row for each in ``out``.

    The arguments are those of ``longpole probe``. Those from ``op`` to ``api`` except ``rounds``, and
    the two for stripes, each take one value or several. Numbers may be a range that doubles, such as
    ``"512KiB..1GiB"``. Every combination gets ``rounds`` rounds, and the combinations take turns.

    Raises ``InputError`` if nothing could be started, ``ProbeError`` if the run fails, and a
    ``KeyboardInterrupt`` after a signal. The samples up to then are in ``out``.
    """
    options = Options(
        rounds=None if rounds is None else _parse_count(str(rounds)),
        duration=None if duration is None else parse_time(duration),
        max_bytes=None if max_bytes is None else parse_size(max_bytes),
        targets=path_names(targets),
        read_from=path_names(read_from),
        data_set=None if data_set is None else parse_size(data_set),
        osts=None if osts is None else OstChoice.parse(osts),
        launcher=launcher,
        shared_file=shared_file,
        hints=_pairs(hints),
        bypass=bypass,
        files=files,
        back_to_back=back_to_back,
        interval=parse_time(interval),
        timeout=None if timeout is None else parse_time(timeout),
        recording=Recording.if_wanted("probe", record, store, resource),
        force=force,
        dry_run=dry_run,
    )
    ops, sizes, caches, apis = _words(op), _numbers(size, parse_size), _words(cache), _words(api)
    counts = [1 if options.osts else None] if stripe_count is None else parse_counts(stripe_count)
    widths = [None] if stripe_size is None else _numbers(stripe_size, parse_size)

    def cycle(ranks: int | None) -> list[Step]:
        usual = ranks or (len(options.targets) if stripe_count is None else 1) or 1
        levels = [usual] if concurrency is None else parse_counts(concurrency)
        steps = (
            Step(name, length, level, interface, caching, count, width, bool(count) and not options.targets)
            if name in DATA_OPS
            else Step(name, 0, level, cache=caching)
            for length, level, count, width, interface, caching, name in product(
                sizes, levels, counts, widths, apis, caches, ops
            )
        )
        return list(dict.fromkeys(steps))

    cycle(None)  # A slip shows now, and not after a wait in the scheduler's queue.
    return run_cycle(directory, cycle, out, options, progress)


def path_names(given: AnyPath | Iterable[AnyPath]) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given))


def parse_counts(given: Several) -> list[int]:
    return _numbers(given, _parse_count)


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

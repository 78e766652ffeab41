"""A probe of just the operations, sizes and concurrency that a trace needs."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.units import parse_size, parse_time
from longpole._forecast.workload import Demand, Outline, Workload
from longpole._probe import Options, Probe, Progress, Step, run_cycle
from longpole._probe.arguments import Several, parse_counts
from longpole._tracing.opening import load_graph

_MOST_SIZES = 4
_MOST_LEVELS = 5
_MOST_THREADS = 256
_PAGE = 4096
# A larger request's time is mostly bandwidth, so it follows from this one's.
_LARGEST = 64 << 20
# To rank demands, a request costs as much as this many bytes.
_BYTES_PER_REQUEST = 64 << 10


def probe_for(
    trace: StrPath,
    directory: StrPath,
    *,
    out: StrPath,
    concurrency: Several | None = None,
    cache: str | None = None,
    bypass: str = "auto",
    launcher: str | Sequence[str] | None = None,
    targets: StrPath | Iterable[StrPath] = (),
    rounds: int | None = None,
    duration: float | str | None = None,
    max_bytes: int | str | None = None,
    timeout: float | str | None = None,
    force: bool = False,
    dry_run: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Probe:
    """Measures in ``directory`` what a forecast of ``trace`` needs. The rest is as for ``probe``.

    ``concurrency`` replaces the trace's own levels, as a forecast for more ranks needs. ``cache`` is keep or
    bypass for all requests; by default each kind uses the cache as the program's did.
    """
    graph, caveats = load_graph(trace)
    outline = Workload.of(graph).outline
    del graph
    if not outline.demands:
        raise InputError(f"{os.fsdecode(trace)} has no I/O, so there is nothing to measure.")
    chosen = None if concurrency is None else sorted({1, *parse_counts(concurrency)})
    targets = [targets] if isinstance(targets, str | os.PathLike) else targets
    names = tuple(os.fspath(target) for target in targets)
    options = Options(
        rounds=rounds,
        duration=None if duration is None else parse_time(duration),
        max_bytes=None if max_bytes is None else parse_size(max_bytes),
        budget_is_goal=rounds is None,
        launcher=launcher,
        targets=names,
        shared_file=_mostly_shared(outline.demands) and len(names) < 2,
        bypass=bypass,
        files="open",
        back_to_back=True,
        timeout=None if timeout is None else parse_time(timeout),
        force=force,
        dry_run=dry_run,
    )

    def cycle(ranks: int | None) -> list[Step]:
        return _steps(outline, chosen, ranks or _MOST_THREADS, cache)

    cycle(None)  # A slip shows now, and not after a wait in the scheduler's queue.
    result = run_cycle(directory, cycle, out, options, progress)
    return replace(result, warnings=(*caveats, *result.warnings))


def _mostly_shared(demands: Sequence[Demand]) -> bool:
    writes = [demand for demand in demands if demand.op == "write"]
    return 2 * sum(demand.shared for demand in writes) > sum(demand.count for demand in writes)


def _steps(outline: Outline, chosen: list[int] | None, most: int, cache: str | None) -> list[Step]:
    wanted: dict[tuple[str, str], list[Demand]] = defaultdict(list)
    for demand in outline.demands:
        # A sync is the difference between a write that bypasses the cache and one that does not.
        ways = ["keep", "bypass"] if demand.op == "sync" else ["keep" if demand.cached else "bypass"]
        for way in [cache] if cache else ways:
            wanted["write" if demand.op == "sync" else demand.op, way].append(demand)
    steps = []
    # It means nothing for metadata, and so should add nothing to the file's header.
    usual = min((way for (_, way), demands in wanted.items() if demands[0].moves_data), default="bypass")
    for (op, way), demands in wanted.items():
        levels = chosen or _levels(min(outline.concurrency_of(demands[0]), most))
        ends_first = list(dict.fromkeys([levels[0], *reversed(levels)]))
        if demands[0].moves_data:
            steps += [
                Step(op, size, level, cache=way) for size in _sizes(demands, way) for level in ends_first
            ]
        else:
            steps += [Step(op, 0, level, cache=usual) for level in ends_first[:2]]
    # A budget cuts the last cycle short, so what matters most comes first.
    return sorted(steps, key=lambda step: (not step.moves_data, step.concurrency != 1))


def _levels(highest: int) -> list[int]:
    count = min(math.ceil(math.log2(highest)), _MOST_LEVELS - 1)
    return sorted({highest, *(round(highest ** (step / count)) for step in range(count))})


def _sizes(demands: Sequence[Demand], way: str) -> list[int]:
    """The smallest, the largest, and the weightiest between them that are not near one of those."""
    grain = _PAGE if way == "bypass" else 1  # as O_DIRECT demands
    by_weight = sorted(demands, key=lambda demand: -demand.bytes - demand.count * _BYTES_PER_REQUEST)
    sizes = [min(max(round(demand.size / grain), 1) * grain, _LARGEST) for demand in by_weight]
    picked: list[int] = []
    for size in (sizes[0], max(sizes), min(sizes), *sizes):
        if len(picked) < _MOST_SIZES and all(max(size, other) > 1.2 * min(size, other) for other in picked):
            picked.append(size)
    return picked

"""A probe of just the operations, sizes and concurrency that a trace needs."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from longpole._base.arguments import several
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.options import takes
from longpole._base.outputs import refuse_input
from longpole._features.forecast.workload import Demand, Outline, Workload
from longpole._features.probe.arguments import CycleOptions, parse_counts
from longpole._features.probe.layouts.of_jobs import JobLayouts, LayoutOptions
from longpole._features.probe.options import STREAMED, Step
from longpole._features.probe.result import Probe
from longpole._features.probe.run import run_cycle
from longpole._inputs.traces.opening import load_graph

_MOST_SIZES = 4
_MOST_LEVELS = 5
MOST_THREADS = 256
_MOST_LONE_TURNS = 16
PAGE = 4096
# A larger request's time is mostly bandwidth, so it follows from this one's.
LARGEST_SIZE = 64 << 20
# To rank demands, a request costs as much as this many bytes.
_BYTES_PER_REQUEST = 64 << 10
_BYPASSES = {"direct": "auto", "synced": "sync", "cached": "fsync"}


@dataclass(frozen=True)
class ProbeForOptions(CycleOptions, LayoutOptions):
    trace: StrPath
    directory: StrPath
    _: KW_ONLY
    cache: str | None = None


@takes(ProbeForOptions)
def probe_for(options: ProbeForOptions) -> Probe:
    """Measures in ``directory`` what a forecast of ``trace`` needs. The rest is as for ``probe``.

    ``concurrency`` replaces the trace's own levels, as a forecast for more ranks needs. ``cache`` is keep or
    bypass for all requests; by default each kind uses the cache as the program's did.
    """
    trace, cache = options.trace, options.cache
    graph, caveats = load_graph(trace)
    outline = Workload.of(graph).outline
    del graph
    if not outline.demands:
        raise InputError(f"{os.fsdecode(trace)} has no I/O, so there is nothing to measure.")
    if options.stripe_count and several(options.targets):
        raise InputError("--stripe-count and --target both say where the files go. Leave one out.")
    chosen = None if options.concurrency is None else sorted({1, *parse_counts(options.concurrency)})
    parsed = options.parsed(
        budget_is_goal=options.rounds is None,
        shared_file=_mostly_shared(outline.demands) and len(several(options.targets)) < 2,
        bypass=_bypass(outline.demands) if options.bypass == "auto" and cache != "keep" else options.bypass,
        files="open",
        rereads_own_files=True,
        back_to_back=True,
        job_layouts=JobLayouts.of(trace, options),
    )

    def cycle(ranks: int | None) -> list[Step]:
        refuse_input(options.out, [trace])  # Only by now is ``out`` known not to be on a hung mount.
        return _steps(outline, chosen, ranks, cache)

    _steps(outline, chosen, None, cache)  # A slip shows now, and not after a wait in the scheduler's queue.
    result = run_cycle(options.directory, cycle, options.out, parsed, options.progress)
    steps = sorted(
        result.steps, key=lambda step: (not step.size, step.op, step.cache, step.size, step.concurrency)
    )
    return replace(result, steps=tuple(steps), warnings=(*caveats, *result.warnings))


def _mostly_shared(demands: Sequence[Demand]) -> bool:
    writes = [demand for demand in demands if demand.op == "write"]
    return 2 * sum(demand.shared for demand in writes) > sum(demand.count for demand in writes)


def _steps(outline: Outline, chosen: list[int] | None, ranks: int | None, cache: str | None) -> list[Step]:
    wanted: dict[tuple[str, str], list[Demand]] = defaultdict(list)
    for demand in outline.demands:
        for way in [cache] if cache else _ways(demand, has_ranks=ranks is not None):
            wanted[demand.measured_as, way].append(demand)
    steps = []
    for (op, way), demands in wanted.items():
        *lower, highest = chosen or _levels(min(outline.concurrency_of(demands[0]), ranks or MOST_THREADS))
        if not demands[0].moves_data:
            steps += [Step(op, 0, level, cache=way) for level in sorted({1, highest})]
            continue
        # The tail is drawn from lone requests, and a round yields only one of those.
        levels = [1] * min(highest // 4, _MOST_LONE_TURNS) or lower[:1]
        for size, alike in _by_size(demands, way).items():
            habit = _habit(alike) if (op, way) != ("read", "keep") else None
            size, writes = _measurable(size, way, habit), _writes_per_file(alike)
            step = Step(op, size, 1, cache=way, habit=habit, writes_per_file=writes)
            steps += [replace(step, concurrency=level) for level in (*levels, highest, *lower[:0:-1])]
    # A budget cuts the last cycle short, so what matters most comes first.
    return sorted(steps, key=lambda step: (not step.moves_data, step.concurrency != 1))


def _ways(demand: Demand, has_ranks: bool) -> list[str]:
    if demand.flushes_cache:  # It is the difference between the two.
        return ["keep", "bypass"]
    # Only another host can make a file whose name this one has not cached.
    return ["keep" if demand.cached or not (demand.moves_data or has_ranks) else "bypass"]


def _habit(demands: Sequence[Demand]) -> str | None:
    """The commonest. Samples of one size cannot tell several apart."""
    counts = sum((Counter(demand.habits) for demand in demands), Counter[str | None]())
    return max(counts, key=counts.__getitem__, default=None)


def _writes_per_file(demands: Sequence[Demand]) -> int | None:
    writes = [demand for demand in demands if demand.op == "write"]
    closes = sum(demand.closes for demand in writes)
    return round(sum(demand.count for demand in writes) / closes) if closes else None


def _bypass(demands: Sequence[Demand]) -> str:
    """The way in which the job most often gets its writes past the cache."""
    counts = Counter[str]()
    for demand in demands:
        if demand.measured_as == "write" and not demand.cached:
            counts[_BYPASSES[demand.way]] += demand.count
    return max(counts, key=counts.__getitem__, default="auto")


def _by_size(demands: Sequence[Demand], way: str) -> dict[int, list[Demand]]:
    """The sizes to measure, rising, each with the demands that are nearest to it."""
    groups: dict[int, list[Demand]] = {size: [] for size in sorted(_sizes(demands, way))}
    for demand in demands:
        groups[min(groups, key=lambda size: abs(math.log(size / demand.size)))].append(demand)
    return groups


def _levels(highest: int) -> list[int]:
    count = min(math.ceil(math.log2(highest)), _MOST_LEVELS - 1)
    return sorted({highest, *(round(highest ** (step / count)) for step in range(count))})


def _measurable(size: float, way: str, habit: str | None) -> int:
    grain = 1 if way == "keep" or habit == STREAMED else PAGE  # as O_DIRECT demands
    return min(max(round(size / grain), 1) * grain, LARGEST_SIZE)


def _sizes(demands: Sequence[Demand], way: str) -> list[int]:
    """The smallest, the largest, and the weightiest between them that are not near one of those."""
    by_weight = sorted(demands, key=lambda demand: -demand.bytes - demand.count * _BYTES_PER_REQUEST)
    sizes = [_measurable(demand.size, way, _habit([demand])) for demand in by_weight]
    picked: list[int] = []
    for size in (sizes[0], max(sizes), min(sizes), *sizes):
        if len(picked) < _MOST_SIZES and all(max(size, other) > 1.2 * min(size, other) for other in picked):
            picked.append(size)
    return picked

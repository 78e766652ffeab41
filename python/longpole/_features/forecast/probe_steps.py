"""The steps that measure a trace's demands, the costliest first."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from longpole._features.forecast.kinds import APART, PAGE, distance
from longpole._features.forecast.mappings import as_stream, mapping_steps
from longpole._features.forecast.workload import Demand, Outline
from longpole._features.probe.options import MAPPED_OPS, STREAMED, Step

MOST_THREADS = 256
# A larger request's time is mostly bandwidth, so it follows from this one's.
LARGEST_SIZE = 64 << 20
LARGEST_SYNC = 16 << 20
MUCH_CACHED = 256 << 20
"""For one writer to leave in the cache. A node has dozens."""

_MOST_SIZES = 4
_MOST_LEVELS = 5
_MOST_LONE_TURNS = 16
# What is written before a call is timed cannot be cut short, so a crowd and a pause get less.
_LARGEST_FLUSH = 4 << 20
# To rank demands, a request costs as much as this many bytes.
_BYTES_PER_REQUEST = 64 << 10
# A step with less than this share of that cost is measured alone, and borrows its contention.
_NEGLIGIBLE = 0.005
# A step that only shows whether the client does something stands for so small a share of its demands.
_TRIAL = 0.05
_BLOCKS_BEFORE_A_PAUSE = 3
# Where a larger sync begins hardly matters. The worker lets such a file grow to so many blocks.
_LARGEST_APPENDED, _APPENDED_BLOCKS = 1 << 20, 4
_SYNCS = ("sync", "sync-appended")
_HABITS = {"appends": "appended", "fills": "sparse"}


def steps_for(outline: Outline, chosen: list[int] | None, ranks: int | None, cache: str | None) -> list[Step]:
    """``chosen`` are the levels of concurrency, and ``cache`` its use, in place of the job's own."""
    transfers = list(_transfers(list(map(as_stream, outline.demands)), cache))
    transfers = [_in_main_file(step, outline) for step in transfers]
    wanted = [*transfers, *_syncs(outline, cache), *_calls(outline.demands, cache, ranks is not None)]
    wanted += mapping_steps(outline.demands)
    least = _NEGLIGIBLE * sum(map(_cost, wanted))
    steps = []
    for step in sorted(wanted, key=_cost, reverse=True):
        is_metadata = not (step.moves_data or step.op in (*_SYNCS, *MAPPED_OPS))
        levels = chosen or _levels(min(max(outline.concurrency[is_metadata], 1), ranks or MOST_THREADS))
        is_alone = (step.op == "sync" and step.size > _LARGEST_FLUSH) or _cost(step) < least
        steps += _at_levels(step, [1] if is_alone and not step.moves_data else levels)
    trials = list(_trials(outline.demands, transfers, cache))
    if cache == "keep" or not any(step.op == "lookup-new" for step in wanted):
        return steps + trials
    # Looked up between all other steps, a name is seen at every age.
    lists = any(demand.op == "list" for demand in outline.demands)
    revisits = [_call(op, 0) for op in ("lookup-old", "lookup-listed")[: 1 + lists]]
    return [each for step in steps + trials for each in (step, *revisits)]


def _cost(step: Step) -> float:
    return (step.uses or 0) * (step.size + _BYTES_PER_REQUEST)


def _at_levels(step: Step, levels: Sequence[int]) -> list[Step]:
    *lower, highest = levels
    # The tail is drawn from lone requests, and a round yields only one of those.
    lone = [1] * min(highest // 4, _MOST_LONE_TURNS) if step.moves_data else []
    between = lower[:0:-1] if step.moves_data else lower[len(lower) // 2 :][:1] * (len(lower) > 1)
    return [
        replace(step, concurrency=level, uses=(step.uses or 0) / level)
        for level in (*(lone or lower[:1]), highest, *between)
    ]


def _levels(highest: int) -> list[int]:
    count = min(math.ceil(math.log2(highest)), _MOST_LEVELS - 1)
    return sorted({highest, *(round(highest ** (step / count)) for step in range(count))})


def _count(demands: Sequence[Demand]) -> int:
    return sum(demand.count for demand in demands)


def _transfers(demands: Sequence[Demand], cache: str | None) -> Iterator[Step]:
    # The client may have dropped what the job reads again.
    evicted = [one.evicted() for one in demands if one.op == "read" and one.reuse.is_in_doubt and not cache]
    kinds: dict[tuple[str, str, bool, bool], list[Demand]] = defaultdict(list)
    for demand in (*demands, *evicted):
        if demand.moves_data and (cache or not demand.flushes_cache):
            way = cache or ("keep" if demand.cached else "bypass")
            is_stream = (demand.op, way) == ("read", "bypass") and demand.pattern != "random"
            # Only a file that grows is written at other places than its start.
            unaligned = demand.unaligned and demand.grows and way == "keep"
            kinds[demand.measured_as, way, is_stream, unaligned].append(demand)
    for (op, way, is_stream, unaligned), alike in kinds.items():
        is_exact = is_stream or (op, way) == ("read", "keep")
        fit = round if is_exact else _unaligned if unaligned else _aligned if way == "keep" else _whole_pages
        for size, own in _by_size(alike, fit, LARGEST_SIZE).items():
            step = Step(op, size, 1, cache=way, unaligned=unaligned, uses=_count(own))
            if is_stream:
                yield replace(step, habit=STREAMED, per_file=_reads_per_file(size, own, alike))
            elif op == "write":
                habit = _HABITS.get(_commonest_pattern(own))
                yield replace(step, habit=habit, per_file=_writes_per_file(step, own, demands))
            else:
                yield step


def _in_main_file(step: Step, outline: Outline) -> Step:
    is_random = step.needs_bypass and not step.habit
    return replace(step, file_length=outline.main_files[step.op]) if is_random else step


def _whole_pages(size: float) -> int:
    """As O_DIRECT demands."""
    return max(round(size / PAGE), 1) * PAGE


def _aligned(size: float) -> int:
    """The nearest size whose blocks never cross from within one page into the next."""
    return _whole_pages(size) if size > PAGE else 1 << round(math.log2(size))


def _unaligned(size: float) -> int:
    """One whose blocks nearly always do."""
    return max(round(size), PAGE) | 1


def _commonest_pattern(demands: Sequence[Demand]) -> str:
    """Samples of one size cannot tell several apart."""
    counts = sum((Counter({demand.pattern: demand.count}) for demand in demands), Counter[str]())
    return max(counts, key=counts.__getitem__)


def _writes_per_file(step: Step, own: Sequence[Demand], every: Sequence[Demand]) -> int | None:
    """So that a close finds as much to write as the job's do."""
    writes = [demand for demand in every if demand.op == "write"]
    if not (closes := sum(demand.closes for demand in writes)):
        return None
    like_all = sum(demand.bytes for demand in writes) / closes / max(step.size, PAGE)
    own_closes = sum(demand.closes for demand in own)
    most = _count(own) / own_closes if own_closes else math.inf
    return max(round(min(like_all, most)), 1 + step.unaligned)


def _reads_per_file(size: int, own: Sequence[Demand], every: Sequence[Demand]) -> int | None:
    """So that the probe's streams are as long as the job's, and read-ahead grows as far."""
    own_starts, starts = (_count([one for one in some if one.pattern == "starts"]) for some in (own, every))
    if own_starts == _count(own):
        return 1
    if own_starts:
        return max(round(_count(own) / own_starts), 2)
    return max(round(sum(one.bytes for one in every) / starts / size), 2) if starts else None


def _syncs(outline: Outline, cache: str | None) -> Iterator[Step]:
    if cache:
        return
    syncs = [demand for demand in outline.demands if demand.flushes_cache]
    steps = {}
    for size, own in _by_size(syncs, lambda size: max(round(size), PAGE), LARGEST_SYNC).items():
        pattern, uses = _commonest_pattern(own), max(sum(one.bytes for one in own) / size, _count(own))
        if 2 * _count([one for one in own if one.shared]) > _count(own) and size <= _LARGEST_FLUSH:
            steps[size] = replace(_call("sync", uses, size), shares_file=True)
        elif pattern == "appends" and size <= _LARGEST_APPENDED:
            steps[size] = replace(_call("sync-appended", uses, size), per_file=_APPENDED_BLOCKS)
        else:
            steps[size] = replace(_call("sync", uses, size), habit="kept" if pattern == "random" else "fresh")
    fills = outline.most_unsynced > MUCH_CACHED * max(outline.concurrency[0], 1)
    if fills or max(steps, default=0) > _LARGEST_FLUSH:
        uses = _TRIAL * outline.most_unsynced / _LARGEST_FLUSH
        steps.setdefault(_LARGEST_FLUSH, replace(_call("sync", uses, _LARGEST_FLUSH), habit="fresh"))
    yield from steps.values()


def _call(op: str, uses: float, size: int = 0) -> Step:
    is_fresh = op in ("create", "remove", "flush", "flush-late")
    return Step(op, size, 1, cache="keep", habit="fresh" if is_fresh else "kept", uses=uses)


def _calls(demands: Sequence[Demand], cache: str | None, has_ranks: bool) -> Iterator[Step]:
    counts = Counter[str]()
    for demand in demands:
        if not (demand.moves_data or demand.is_mapped):
            counts["lookup" if demand.op == "lookup-listed" else demand.op] += demand.count
    # The time of the probe's own look-ups is taken off that of its other calls.
    counts.update(dict.fromkeys(("lookup", "lookup-directory"), 1))
    if cache != "keep":
        counts["lookup-new"] += counts["lookup"] + counts["lookup-missing"]
        if has_ranks:  # Another host can make a file whose name this one has never seen.
            yield Step("stat", 0, 1, cache="bypass", uses=counts["lookup"])
            counts["stat"] += 1
    for op, count in counts.items():
        yield _call(op, count, PAGE * (op in ("flush", "stat-written", "stat-read", "truncate")))


def _trials(demands: Sequence[Demand], transfers: Sequence[Step], cache: str | None) -> Iterator[Step]:
    """Whether the client keeps data, reads ahead and writes back while the job computes."""
    if cache:
        return
    for event in ("reopened", "written", "patched"):
        if count := _count([demand for demand in demands if getattr(demand.reuse, event)]):
            yield _call(f"read-{event}", _TRIAL * count, PAGE)
    streams = [step for step in transfers if step.habit == STREAMED and step.per_file != 1]
    if (
        stream := max(streams, key=_cost, default=None)
    ) and _BYTES_PER_REQUEST <= stream.size <= LARGEST_SYNC:
        late = _call("read-late", _TRIAL * (stream.uses or 1), stream.size)
        yield replace(late, per_file=_BLOCKS_BEFORE_A_PAUSE + 1)
    flushes = _count([demand for demand in demands if demand.op == "flush"])
    written = sum(demand.bytes for demand in demands if demand.op == "write" and demand.cached)
    if flushes and (size := min(round(written / flushes), _LARGEST_FLUSH)) >= _BYTES_PER_REQUEST:
        yield from (_call(op, _TRIAL * written / size, size) for op in ("flush", "flush-late"))


def _by_size(demands: Sequence[Demand], fit: Callable[[float], int], largest: int) -> dict[int, list[Demand]]:
    """The sizes to measure, each with the demands that are nearest to it. ``fit`` gives one that can be.

    They are the middle one by weight, the largest, and those that then leave the least weight far from any.
    """
    sizes = [fit(min(demand.size, largest)) for demand in demands]
    weights = [demand.bytes + demand.count * _BYTES_PER_REQUEST for demand in demands]

    def distances(picked: Sequence[int]) -> float:
        nearest = (min(distance(size, one) for one in picked) for size in sizes)
        return sum(weight * far for weight, far in zip(weights, nearest, strict=True))

    picked: list[int] = []
    while len(picked) < _MOST_SIZES:
        apart = sorted({size for size in sizes if all(distance(size, one) > APART for one in picked)})
        if not apart:
            break
        is_open_above = len(picked) == 1 and apart[-1] > picked[0]
        picked.append(apart[-1] if is_open_above else min(apart, key=lambda size: distances([*picked, size])))
    groups: dict[int, list[Demand]] = defaultdict(list)
    for demand, size in zip(demands, sizes, strict=True):
        groups[min(picked, key=lambda one: distance(size, one))].append(demand)
    return groups

"""The files that a cycle needs, and whether they and the buffers fit."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._features.probe.existing import SAFE_SHARE, ExistingData
from longpole._features.probe.layouts.placement import Placement
from longpole._features.probe.options import STREAMED, ParsedOptions, Step
from longpole._worker.directory_jobs import Survey
from longpole._worker.probe_jobs import GROWTHS, FileKind
from longpole._worker.ranks import World

# A read moves on through a file this long, so that it does not ask for what was just written or read.
_READ_SPAN = 16 * 2**20
_FILL_BYTES = 2**20

# Longer read files are a luxury, and get only this share of the space and of the byte budget.
_SPARE_SHARE = 0.1
_MOST_SPARE_BYTES = 2**30

# So that the ranks' places in one file do not all fall on one stripe.
_UNEVEN = math.sqrt(0.8)

# Ranks meet when their growing files are full, which should be seldom.
_GROWTH_SPAN = 64 * 2**20
_LEAST_GROWTH = 8


@dataclass(frozen=True)
class Footprint:
    kinds: dict[Step, FileKind]
    """By ``files_of``."""
    buffer_bytes: int = 0
    """On the host that needs most."""

    @property
    def disk_bytes(self) -> int:
        """Growing files are removed before the next turn."""
        growing = max((kind.disk_bytes for kind in self.kinds.values() if kind.grows), default=0)
        return growing + sum(kind.disk_bytes for kind in self.kinds.values() if not kind.grows)

    @property
    def set_up_bytes(self) -> int:
        return sum(kind.disk_bytes for kind in self.kinds.values() if kind.is_filled)

    @property
    def existing_bytes(self) -> int:
        return sum(blocks.count * kind.shares[0] for kind in self.kinds.values() for blocks in kind.existing)

    def first_round_bytes(self, step: Step) -> int:
        """What the step's first round moves, with the filling of its files."""
        kind = self.kinds[files_of(step)]
        files = step.concurrency * len(kind.shares) if kind.is_filled else 0
        return step.round_bytes + files * kind.file_bytes


def files_of(step: Step) -> Step:
    """Steps that differ only in concurrency use the same files, unless each turn grows its own."""
    return step if step.habit in GROWTHS else replace(step, concurrency=1, one_host=False)


def threads_for(steps: Iterable[Step], world: World | None) -> int:
    """The most that one process needs."""
    processes = {False: len(world.ranks), True: min(world.hosts.values())} if world else {False: 1}
    return max(-(-step.concurrency // processes[step.one_host]) for step in steps)


def longest_file(step: Step, options: ParsedOptions, ranks: int) -> int:
    """No file of the step gets longer than this, however much room there is."""
    span = _READ_SPAN if (step.op, step.cache) == ("read", "bypass") else 0
    span = _growth_span(step) if step.habit in GROWTHS else span
    return max(max(step.size, span) * (ranks if options.shared_file else 1), step.file_length or 0)


def size_up(
    placement: Placement,
    options: ParsedOptions,
    survey: Survey,
    world: World | None,
    bypass: str,
    data: ExistingData,
) -> Footprint:
    cycle = placement.cycle
    rising = sorted(cycle, key=lambda step: step.concurrency)  # The highest level has the last word.
    kinds = {files_of(step): _kind(step, options, placement, world, bypass) for step in rising}
    # A climb needs its bytes for rounds.
    spare = 0 if options.climb else _spare_bytes(cycle, options, survey, Footprint(kinds))
    kinds |= _lengthen_read_files(kinds, spare, options.rounds, placement.longest_inline)
    kinds |= {key: _spread(kind, key.file_length, spare) for key, kind in kinds.items() if key.file_length}
    kinds |= {key: _lengthened(kind, key, survey, world) for key, kind in kinds.items() if kind.grows}
    kinds |= _with_blocks(kinds, cycle, data, options)
    footprint = Footprint(kinds)
    _check_space(footprint, survey)
    buffers = _buffers_by_host(cycle, kinds, survey, world)
    _check_memory(footprint, survey, buffers)
    return replace(footprint, buffer_bytes=max(needed for _, needed, _ in buffers))


def _kind(
    step: Step, options: ParsedOptions, placement: Placement, world: World | None, bypass: str
) -> FileKind:
    targets = placement.span(step)
    life = options.file_life(step)
    is_lone_read = (step.op, step.api) == ("read", "posix") and step.needs_bypass and life != STREAMED
    shared = options.shared_file and step.habit != STREAMED if step.moves_data else step.shares_file
    shared &= len(targets) < 2 or step.moves_data
    should_be_cold = (step.op == "read" and not options.rereads_own_files) or (
        step.op in ("read", "stat", "open", "chmod", "remove") and step.cache == "bypass"
    )
    made_elsewhere = should_be_cold and world is not None and len(world.hosts) > 1
    if len(targets) > 1:
        # A host reads from the half that other hosts have written.
        halves = 2 if made_elsewhere and life != "fresh" else 1
        slots = halves * -(-step.concurrency * len(step.shares) // len(targets))
    else:
        goes_by_rank = life not in GROWTHS and (shared or life != "fresh")
        slots = len(world.ranks) * threads_for([step], world) if world and goes_by_rank else step.concurrency
    return FileKind(
        op=step.op,
        api=step.api,
        bypass=bypass if step.needs_bypass else "none",
        shares=step.shares,
        split=step.is_split,
        life=life,
        shared=shared,
        made_elsewhere=made_elsewhere,
        reopens=is_lone_read and (placement.buffers_reads or (placement.reads_ahead and bypass != "direct")),
        targets=targets,
        slots=slots,
        blocks=1 if step.moves_data else step.per_file or 1,
    )


def _spare_bytes(cycle: Sequence[Step], options: ParsedOptions, survey: Survey, least: Footprint) -> float:
    rooms = [place.free_bytes - least.disk_bytes for place in survey.targets if place.free_bytes is not None]
    if options.max_bytes is not None:
        requested = (options.rounds or 1) * sum(step.round_bytes for step in cycle)
        rooms.append(options.max_bytes - least.set_up_bytes - requested)
    return min([_MOST_SPARE_BYTES, *(room * _SPARE_SHARE for room in rooms)])


def _lengthen_read_files(
    kinds: dict[Step, FileKind], spare: float, rounds: int | None, longest_inline: int
) -> dict[Step, FileKind]:
    reads = {
        key: kind
        for key, kind in kinds.items()
        if (key.op, key.cache) == ("read", "bypass") and kind.is_filled
    }
    lengthened = {}
    for key, kind in reads.items():
        span = min(_READ_SPAN, spare / sum(kind.files for kind in reads.values()))
        least = longest_inline // kind.shares[-1] + 1
        blocks = max(
            least, min(int(span // kind.shares[0]), rounds or _READ_SPAN, key.per_file or _READ_SPAN)
        )
        # In a shared file, one rank's blocks are not adjacent.
        per_fill = 1 if kind.shared else max(1, min(blocks, _FILL_BYTES // kind.shares[0]))
        lengthened[key] = replace(kind, blocks=blocks, blocks_per_fill=per_fill)
    return lengthened


def _spread(kind: FileKind, length: int, spare: float) -> FileKind:
    """The file is sparse, but it must fit even where holes take space."""
    if len(kind.targets) > 1 or kind.slots == 1:
        return kind
    apart = max(int(min(length, spare) * _UNEVEN / kind.slots) // kind.shares[0], 1)
    return replace(kind, shared=True, blocks_apart=apart, blocks=min(kind.blocks, apart))


def _with_blocks(
    kinds: dict[Step, FileKind], cycle: Sequence[Step], data: ExistingData, options: ParsedOptions
) -> dict[Step, FileKind]:
    reads = [step for step in cycle if kinds[files_of(step)].life == "existing"]
    demands = Counter[Step]()
    for step in reads:
        demands[files_of(step)] += step.round_bytes
    divided = data.divided(demands)
    for step in reads[:1] if options.climb else reads:
        blocks = divided[files_of(step)]
        if min(each.count for each in blocks) * len(blocks) < step.concurrency and not options.dry_run:
            raise InputError(
                f"there is too little data for a round of reads of {format_size(step.size)}, since no block "
                "is read twice. Give more, or try a smaller --size or a lower --concurrency."
            )
    return {key: replace(kinds[key], existing=blocks) for key, blocks in divided.items()}


def _growth_span(step: Step) -> int:
    longest = max(_GROWTH_SPAN, _LEAST_GROWTH * step.size)
    return min(longest, step.size * (step.per_file or longest))


def _lengthened(kind: FileKind, step: Step, survey: Survey, world: World | None) -> FileKind:
    """What is written to a growing file may all be in the cache, so memory limits it too."""
    memory = survey.available_memory and survey.available_memory * (len(world.hosts) if world else 1)
    rooms = [room for room in (memory, *(place.free_bytes for place in survey.targets)) if room is not None]
    spans = [_growth_span(step), *(room * _SPARE_SHARE / kind.files for room in rooms)]
    return replace(kind, blocks=max(int(min(spans) // step.size), 1))


def _rank_bytes(kinds: Iterable[FileKind]) -> int:
    """A rank has a buffer for each part of a request. The first also serves to fill files."""
    calls = [(kind.shares[0] * kind.blocks_per_fill, *kind.shares[1:]) for kind in kinds]
    return sum(map(max, zip_longest(*calls, fillvalue=0)))


def _buffers_by_host(
    cycle: Sequence[Step], kinds: dict[Step, FileKind], survey: Survey, world: World | None
) -> list[tuple[str, int, int | None]]:
    """Each host's name, the bytes that its ranks need, and the bytes that it has."""
    if world:
        available, each = (
            {rank.host: rank.available_memory for rank in world.ranks},
            _rank_bytes(kinds.values()) * threads_for(cycle, world),
        )
        return [(host, ranks * each, available[host]) for host, ranks in world.hosts.items()]
    # A thread serves only the levels above its number.
    needed = sum(
        (level - lower) * _rank_bytes(kinds[files_of(step)] for step in cycle if step.concurrency >= level)
        for lower, level in pairwise(sorted({0, *(step.concurrency for step in cycle)}))
    )
    return [(survey.host, needed, survey.available_memory)]


def _check_space(footprint: Footprint, survey: Survey) -> None:
    targets_on = Counter(place.device for place in survey.targets)
    for place in survey.targets:
        needed = footprint.disk_bytes * targets_on[place.device] // len(survey.targets)
        if place.free_bytes is not None and needed > place.free_bytes * SAFE_SHARE:
            _refuse(f"free space in {place.path}", needed, place.free_bytes)


def _check_memory(footprint: Footprint, survey: Survey, buffers: list[tuple[str, int, int | None]]) -> None:
    files = footprint.disk_bytes * sum(place.is_memory for place in survey.targets) // len(survey.targets)
    for host, needed, available in buffers:
        if available is not None and needed + files > available * SAFE_SHARE:
            _refuse(f"memory on {host}", needed + files, available)


def _refuse(what: str, needed: int, available: int) -> None:
    raise InputError(
        f"not enough {what}: the probe needs {format_size(needed)}, and takes at most {SAFE_SHARE:.0%} "
        f"of the {format_size(available)} available. Try a smaller --size or a lower --concurrency."
    )

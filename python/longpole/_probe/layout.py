"""The files that a cycle needs, and whether they and the buffers fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._probe.options import Options, Step
from longpole._probe.survey import Survey

# A read moves on through a file this long, so that it does not ask for what was just written or read.
_READ_SPAN = 16 * 2**20
_FILL_BYTES = 2**20

# Longer read files are a luxury, and get only this share of the space and of the byte budget.
_SPARE_SHARE = 0.1
_MOST_SPARE_BYTES = 2**30

# Other people need the rest.
_SAFE_SHARE = 0.9


@dataclass(frozen=True)
class FileKind:
    """The files for one operation and size: one for each rank, and at least one on each target."""

    op: str
    size: int
    lanes: int
    life: str
    blocks: int = 1
    blocks_per_fill: int = 1

    @property
    def file_bytes(self) -> int:
        return self.blocks * self.size


@dataclass(frozen=True)
class Layout:
    kinds: dict[tuple[str, int], FileKind]
    """By operation and size."""
    buffer_bytes: int

    @property
    def disk_bytes(self) -> int:
        return sum(kind.lanes * kind.file_bytes for kind in self.kinds.values())

    @property
    def set_up_bytes(self) -> int:
        return sum(kind.lanes * kind.file_bytes for kind in self.kinds.values() if kind.life != "fresh")

    def first_round_bytes(self, step: Step) -> int:
        """What the step's first round moves, with the filling of its files."""
        kind = self.kinds[step.op, step.size]
        return step.round_bytes + (0 if kind.life == "fresh" else step.concurrency * kind.file_bytes)


def lay_out(cycle: Sequence[Step], options: Options, survey: Survey) -> Layout:
    if options.file_life == "fresh" and all(step.op == "read" for step in cycle):
        raise InputError("--files fresh is for writes: a read needs a file that exists.")
    kinds = {}
    for step in sorted(cycle, key=lambda step: step.concurrency):  # The highest level has the last word.
        life = "kept" if (step.op, options.file_life) == ("read", "fresh") else options.file_life
        lanes = max(step.concurrency, len(survey.targets))
        kinds[step.op, step.size] = FileKind(step.op, step.size, lanes, life)
    if options.cache == "bypass":
        spare = _spare_bytes(cycle, options, survey, Layout(kinds, 0))
        kinds |= _lengthen_read_files(list(kinds.values()), spare, options.rounds)
    layout = Layout(kinds, _buffer_bytes(cycle, kinds))
    _check_space(layout, survey)
    _check_memory(layout, survey)
    return layout


def _spare_bytes(cycle: Sequence[Step], options: Options, survey: Survey, least: Layout) -> float:
    rooms = [place.free_bytes - least.disk_bytes for place in survey.targets if place.free_bytes is not None]
    if options.max_bytes is not None:
        requested = (options.rounds or 1) * sum(step.round_bytes for step in cycle)
        rooms.append(options.max_bytes - least.set_up_bytes - requested)
    return min([_MOST_SPARE_BYTES, *(room * _SPARE_SHARE for room in rooms)])


def _lengthen_read_files(
    kinds: Sequence[FileKind], spare: float, rounds: int | None
) -> dict[tuple[str, int], FileKind]:
    reads = [kind for kind in kinds if kind.op == "read"]
    lengthened = {}
    for kind in reads:
        span = min(_READ_SPAN, spare / sum(kind.lanes for kind in reads))
        blocks = max(1, min(int(span // kind.size), rounds or _READ_SPAN))
        per_fill = max(1, min(blocks, _FILL_BYTES // kind.size))
        lengthened[kind.op, kind.size] = replace(kind, blocks=blocks, blocks_per_fill=per_fill)
    return lengthened


def _buffer_bytes(cycle: Sequence[Step], kinds: dict[tuple[str, int], FileKind]) -> int:
    """Each rank has one buffer, for the largest call that it makes."""
    calls = {(step.size * kinds[step.op, step.size].blocks_per_fill, step.concurrency) for step in cycle}
    total = ranks_served = 0
    for call_bytes, ranks in sorted(calls, reverse=True):
        total += call_bytes * max(0, ranks - ranks_served)
        ranks_served = max(ranks_served, ranks)
    return total


def _bytes_by_device(layout: Layout, survey: Survey) -> Counter[int]:
    needed: Counter[int] = Counter()
    for index, place in enumerate(survey.targets):
        for kind in layout.kinds.values():
            needed[place.device] += len(range(index, kind.lanes, len(survey.targets))) * kind.file_bytes
    return needed


def _check_space(layout: Layout, survey: Survey) -> None:
    needed = _bytes_by_device(layout, survey)
    for place in survey.targets:
        if place.free_bytes is not None and needed[place.device] > place.free_bytes * _SAFE_SHARE:
            _refuse(f"free space in {place.path}", needed[place.device], place.free_bytes)


def _check_memory(layout: Layout, survey: Survey) -> None:
    on_device = _bytes_by_device(layout, survey)
    in_memory = {place.device for place in survey.targets if place.is_memory}
    needed = layout.buffer_bytes + sum(on_device[device] for device in in_memory)
    if survey.available_memory is not None and needed > survey.available_memory * _SAFE_SHARE:
        _refuse("memory", needed, survey.available_memory)


def _refuse(what: str, needed: int, available: int) -> None:
    raise InputError(
        f"Not enough {what}: the probe needs {format_size(needed)}, and takes at most {_SAFE_SHARE:.0%} "
        f"of the {format_size(available)} available. Try a smaller size or a lower concurrency."
    )

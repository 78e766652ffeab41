"""Every run has a time and a byte budget. One that the user left open gives way to those they set."""

from collections.abc import Sequence

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._features.probe.footprint import Footprint
from longpole._features.probe.options import ParsedOptions, Step
from longpole._features.probe.result import Limits

_GIB = 2**30
_DAY = 86400.0
UNLIMITED = 2**62

# With no limit given, whichever comes first.
_DEFAULT_ROUNDS = 1000
_DEFAULT_DURATION = 60.0
_DEFAULT_BYTES = 16 * _GIB

# With only a duration given.
_BYTES_PER_SECOND = _GIB
_LEAST_TIMED_BYTES = 128 * _GIB

# Unless the user has said how much to do, or how often.
_MOST_WRITTEN = 64 * _GIB
_MOST_WRITTEN_IN_A_CLIMB = 8 * _GIB

BASE_TIMEOUT = 60.0
_SLOWEST_BYTES_PER_SECOND = 10e6


def climb_max_written(options: ParsedOptions) -> int:
    """The other half of a climb's bytes is for reads."""
    return _MOST_WRITTEN_IN_A_CLIMB if options.max_bytes is None else options.max_bytes // 2


def choose_limits(cycle: Sequence[Step], options: ParsedOptions, footprint: Footprint) -> Limits:
    if options.climb:
        rounds, duration = None, options.duration or _DEFAULT_DURATION
        max_bytes = options.max_bytes or 2 * climb_max_written(options)
        # Each operation has its first round, if the whole budget allows.
        max_written = max(climb_max_written(options), min(3 * cycle[0].size, max_bytes))
    else:
        rounds, duration, max_bytes, max_written = _of_cycle(cycle, options, footprint)
    if max_bytes < (least := footprint.first_round_bytes(cycle[0])):
        raise InputError(
            f"--max-bytes {format_size(max_bytes)} does not allow one round, "
            f"which moves {format_size(least)} with its set-up."
        )
    largest_round = max(step.round_bytes for step in cycle)
    return Limits(
        rounds=rounds,
        duration=duration,
        max_bytes=min(max_bytes, UNLIMITED),
        max_written=min(max_written, UNLIMITED),
        paced=options.duration is not None and options.leaves_amount_open,
        timeout=options.timeout or round(BASE_TIMEOUT + largest_round / _SLOWEST_BYTES_PER_SECOND),
        disk_bytes=footprint.disk_bytes,
        memory_bytes=footprint.buffer_bytes,
    )


def _of_cycle(
    cycle: Sequence[Step], options: ParsedOptions, footprint: Footprint
) -> tuple[int | None, float, int, int]:
    """The rounds, the duration, and the bytes to move and to write."""
    rounds, duration, max_bytes = options.rounds, options.duration, options.max_bytes
    set_up, cycle_bytes = footprint.set_up_bytes, sum(step.round_bytes for step in cycle)
    cycle_pauses = options.interval * len(cycle)
    # Requests for metadata would never use up a byte budget.
    if rounds is None and duration is None and (max_bytes is None or not cycle_bytes):
        rounds, duration = _DEFAULT_ROUNDS, _DEFAULT_DURATION + cycle_pauses
        max_bytes = min(set_up + rounds * cycle_bytes, max(_DEFAULT_BYTES, set_up + cycle_bytes))
    if max_bytes is None and rounds is not None:
        max_bytes = set_up + rounds * cycle_bytes
    if max_bytes is None:
        timed_bytes = min((duration or 0) * _BYTES_PER_SECOND, UNLIMITED)
        max_bytes = max(int(timed_bytes), _LEAST_TIMED_BYTES, set_up + cycle_bytes)
    if duration is None:
        duration = _DAY + cycle_pauses * (rounds or max_bytes // cycle_bytes)
    if not options.leaves_amount_open:
        return rounds, duration, max_bytes, max_bytes
    if cycle_writes := sum(step.round_bytes for step in cycle if step.op == "write"):
        max_bytes = min(max_bytes, _MOST_WRITTEN * cycle_bytes // cycle_writes)
    if options.duration and (unread := footprint.existing_bytes):
        max_bytes = min(max_bytes, set_up + unread * cycle_bytes // (cycle_bytes - cycle_writes))
    return rounds, duration, max_bytes, min(max_bytes, _MOST_WRITTEN)

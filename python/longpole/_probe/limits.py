"""Every run has a time and a byte budget. One that the user left open gives way to those they set."""

from collections.abc import Sequence

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._probe.footprint import Footprint
from longpole._probe.options import Options, Step
from longpole._probe.result import Limits

_GIB = 2**30
_DAY = 86400.0

# With no limit given, whichever comes first.
_DEFAULT_ROUNDS = 1000
_DEFAULT_DURATION = 60.0
_DEFAULT_BYTES = 16 * _GIB

# With only a duration given.
_BYTES_PER_SECOND = _GIB
_LEAST_TIMED_BYTES = 128 * _GIB

BASE_TIMEOUT = 60.0
_SLOWEST_BYTES_PER_SECOND = 10e6


def choose_limits(cycle: Sequence[Step], options: Options, footprint: Footprint) -> Limits:
    rounds, duration, max_bytes = options.rounds, options.duration, options.max_bytes
    cycle_bytes = sum(step.round_bytes for step in cycle)
    one_cycle = footprint.set_up_bytes + cycle_bytes
    cycle_pauses = options.interval * len(cycle)
    # Requests for metadata would never use up a byte budget.
    if rounds is None and duration is None and (max_bytes is None or not cycle_bytes):
        rounds, duration = _DEFAULT_ROUNDS, _DEFAULT_DURATION + cycle_pauses
        max_bytes = min(footprint.set_up_bytes + rounds * cycle_bytes, max(_DEFAULT_BYTES, one_cycle))
    if max_bytes is None and rounds is not None:
        max_bytes = footprint.set_up_bytes + rounds * cycle_bytes
    if max_bytes is None:
        timed_bytes = min((duration or 0) * _BYTES_PER_SECOND, 2**62)
        max_bytes = max(int(timed_bytes), _LEAST_TIMED_BYTES, one_cycle)
    if duration is None:
        duration = _DAY + cycle_pauses * (rounds or max_bytes // cycle_bytes)
    if max_bytes < (least := footprint.first_round_bytes(cycle[0])):
        raise InputError(
            f"--max-bytes {format_size(max_bytes)} does not allow one round, "
            f"which moves {format_size(least)} with its set-up."
        )
    largest_round = max(step.round_bytes for step in cycle)
    timeout = options.timeout or round(BASE_TIMEOUT + largest_round / _SLOWEST_BYTES_PER_SECOND)
    return Limits(
        rounds, duration, min(max_bytes, 2**62), timeout, footprint.disk_bytes, footprint.buffer_bytes
    )

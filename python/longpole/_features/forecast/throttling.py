"""Which kinds of request a limit on the rate holds back, and at what pace."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from longpole._base.samples import Floats
from longpole._features.forecast.kinds import PAGE, Kind, along_sizes
from longpole._models.storage.levels import Level
from longpole._models.storage.rate_limit import STALL_FACTOR, find_rate_limit


@dataclass(frozen=True)
class Pace:
    limit: str
    """Reads and all else have a limit each, as in a control group."""
    seconds: float
    credit: float


def paces_of(kinds: Mapping[Kind, Sequence[Level]]) -> dict[Kind, Pace]:
    """A size that never reached the limit gets its pace from those that did."""
    usable = {
        kind: sorted(filter(_is_usable, levels), key=lambda one: one.count) for kind, levels in kinds.items()
    }
    if not (limit := find_rate_limit({kind: levels for kind, levels in usable.items() if levels})):
        return {}
    paces = {}
    for kind in kinds:
        if known := {
            _whole_pages(one): pace for one, pace in limit.paces.items() if _family(one) == _family(kind)
        }:
            seconds = limit.paces.get(kind) or along_sizes(_whole_pages(kind), known, in_proportion=True)
            paces[kind] = Pace("read limit" if kind.reads else "write limit", seconds, limit.credit)
    return paces


def is_read_ahead(level: Level, size: int, first_reads: Floats) -> bool:
    """A stream stalls like clockwork for that too. But then its first read, which has no help, is slow."""
    per_page = float(level.seconds.mean()) * max(PAGE / size, 1)
    return not len(first_reads) or float(np.median(first_reads)) > per_page


def _is_usable(level: Level) -> bool:
    """The requests of a round may also be late because they wait for a processor."""
    return level.finishes is None or level.count == 1 or level.overlapped


def without_debts(level: Level, paces: Mapping[Kind, Pace]) -> Level:
    """For a kind that did not reach a limit. Its stalls paid for the requests of the turn before."""
    stall = min((pace.credit for pace in paces.values()), default=math.inf) / 2
    usual = float(np.median(level.seconds))
    if not level.back_to_back or stall < STALL_FACTOR * usual:
        return level
    return replace(level, seconds=np.where(level.seconds > stall, usual, level.seconds))


def _family(kind: Kind) -> tuple[object, ...]:
    return "read" if kind.reads and kind.transfers else kind.op, kind.cached


def _whole_pages(kind: Kind) -> int:
    return math.ceil((kind.size or 1) / PAGE) * PAGE

"""What ``blame`` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from longpole._base.gates import Gate
from longpole._base.results import Caveat, Estimate, Reportable, Result, internal
from longpole._base.samples import Floats
from longpole._models.groups import Key
from longpole._models.predictor import Predicted


@dataclass(frozen=True, kw_only=True)
class RankedMember(Result):
    """One target or host, against its peers that are not suspects."""

    name: str
    by: str
    """The column that ``name`` comes from."""
    verdict: Literal["suspect", "undecided", "cleared", "alike"]
    """It stood out, but is ``undecided`` if its ``rival`` explains that as well, ``cleared`` if better."""
    rival: str | None = None
    """``time``, ``file``, ``directory``, ``host`` or ``target``."""
    n: int
    failed: int = 0
    """Its requests that failed or timed out."""
    slowdown: float
    """Its ``statistic`` divided by the others'. Infinite for failures."""
    statistic: str
    """``median``; ``p90``, ``p99`` or ``p99.9`` where it is the tail that stands out; or ``failures``."""
    interval: Estimate
    """The slowdown again, with its interval."""
    ratios: Mapping[str, float]
    """The slowdown in each statistic that there are samples enough for."""
    p_value: float
    """Corrected for the number of comparisons."""
    label: str | None = None
    """The site's name for it, such as ``lustre-OST000e``."""
    server: str | None = None
    notes: tuple[str, ...] = ()
    """What the client could see: whether it is degraded, how full it is, and tunables unlike its peers'."""


@dataclass(frozen=True, kw_only=True)
class Gain(Result):
    """The slowest of N requests spread over all targets, and over all but the suspects."""

    by: str
    key: Key
    slowest_of: int
    now: Mapping[str, Predicted]
    without_suspects: Mapping[str, Predicted]
    speedup: float
    """The ratio of the medians."""


@dataclass(frozen=True)
class HeatMap:
    by: str
    across: str
    """Another factor, ``time``, or ``order`` if the requests have no times."""
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    ratios: Floats
    """Each cell's median over that of like requests. NaN where there are no samples."""


@dataclass(frozen=True, kw_only=True)
class Blame(Reportable):
    gate: Gate
    n: int
    unit: str | None
    alpha: float
    min_slowdown: float
    suspects: tuple[RankedMember, ...]
    """Worst first. Empty when all are alike."""
    servers: tuple[str, ...]
    """Those whose measured targets, two or more, are all suspects."""
    ranking: tuple[RankedMember, ...]
    """The suspects, the undecided, and then everyone else by median."""
    gains: tuple[Gain, ...]
    sources: tuple[str, ...]
    settings: Mapping[str, str]
    warnings: tuple[Caveat, ...]
    heat_maps: tuple[HeatMap, ...] = internal()

"""The options of ``replay``."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import at_least, whole
from longpole._base.files import StrPath
from longpole._base.options import REQUIRED, option, switch
from longpole._features.options import LaunchOptions

MODES = ("causal", "think-limited", "afap", "timed")


@dataclass(frozen=True)
class ReplayOptions(LaunchOptions):
    trace: StrPath
    directory: StrPath = option(REQUIRED, "DIR", "A directory on the storage to try.", flag="--dir")
    _: KW_ONLY
    mode: str = option(
        "causal",
        MODES,
        "Keep computation and dependencies; or as a baseline keep the time between calls, run as fast as "
        "possible, or keep each call's starting time.",
    )
    compute: str | None = option(
        None, ("spin", "sleep"), "How to replay computation.  [default: spin if each thread has a core]"
    )
    compute_scale: float = option(1.0, "X", "Multiply the length of computation by this.", check=at_least(0))
    repeat: int = option(1, "N", "Run this many times, and report the median.", check=whole(1, 2**32 - 1))
    timeout: float | str = option("5m", "TIME", "Give up on a call after this.")
    dry_run: bool = switch("Say what it would do and need, and write nothing.")
    progress: Callable[[float], None] | None = None

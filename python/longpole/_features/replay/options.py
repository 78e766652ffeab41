"""The options of ``replay``."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from longpole._base.arguments import Time, at_least, whole
from longpole._base.files import StrPath
from longpole._base.options import REQUIRED, option, switch
from longpole._features.options import LaunchOptions, SelectionOptions
from longpole._features.probe.layouts.of_jobs import LayoutOptions

MODES = ("causal", "think-limited", "afap", "timed")


@dataclass(frozen=True)
class ReplayOptions(SelectionOptions, LaunchOptions, LayoutOptions):
    trace: StrPath
    directory: StrPath = option("DIR", "A directory on the storage to try.", REQUIRED, flag="--dir")
    _: KW_ONLY
    mode: str = option(
        MODES,
        "Keep computation and dependencies; or as a baseline keep the time between calls, run as fast as "
        "possible, or keep each call's starting time.",
        "causal",
    )
    compute: str | None = option(
        ("spin", "sleep"), "How to replay computation.  [default: spin if each thread has a core]"
    )
    compute_scale: float = option("X", "Multiply the length of computation by this.", 1.0, check=at_least(0))
    repeat: int = option("N", "Run this many times, and report the median.", 1, check=whole(1, 2**32 - 1))
    timeout: Time = option("TIME", "Give up on a call after this.", "5m")
    dry_run: bool = switch("Say what it would do and need, and write nothing.")
    progress: Callable[[float], None] | None = None

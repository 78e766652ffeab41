"""Has the worker replay a trace, and says how it went."""

from longpole._features.replay.result import MODES, Replay, ReplayInterrupted
from longpole._features.replay.run import replay

__all__ = ["MODES", "Replay", "ReplayInterrupted", "replay"]

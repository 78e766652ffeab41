"""Has the worker replay a trace, and says how it went."""

from longpole._tracing.replaying.result import MODES, Replay, ReplayInterrupted
from longpole._tracing.replaying.run import replay

__all__ = ["MODES", "Replay", "ReplayInterrupted", "replay"]

"""Child processes, signals and launchers."""

from longpole._process.launcher import Launcher
from longpole._process.signals import StopSignal, catch_stop_signals

__all__ = ["Launcher", "StopSignal", "catch_stop_signals"]

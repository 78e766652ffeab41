"""Starts the worker and listens to it."""

from longpole._launch.signals import StopSignal, catch_stop_signals
from longpole._launch.worker import nanoseconds, raw_path, run_worker

__all__ = ["StopSignal", "catch_stop_signals", "nanoseconds", "raw_path", "run_worker"]

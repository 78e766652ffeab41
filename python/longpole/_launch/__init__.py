"""Starts the worker, here or on every rank of a launcher, and listens to it."""

from longpole._launch.choice import OneOfMany, choose_launcher
from longpole._launch.launcher import Launcher
from longpole._launch.ranks import Ranks, World
from longpole._launch.signals import StopSignal, catch_stop_signals
from longpole._launch.worker import Worker, WorkerDied, nanoseconds, raw_path

__all__ = [
    "Launcher",
    "OneOfMany",
    "Ranks",
    "StopSignal",
    "Worker",
    "WorkerDied",
    "World",
    "catch_stop_signals",
    "choose_launcher",
    "nanoseconds",
    "raw_path",
]

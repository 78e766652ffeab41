"""Starts the worker, here or on every rank of a launcher, and listens to it."""

from longpole._worker.choice import OneOfMany, choose_launcher
from longpole._worker.ranks import Ranks, World
from longpole._worker.worker import Worker, WorkerDied, nanoseconds, raw_path

__all__ = [
    "OneOfMany",
    "Ranks",
    "Worker",
    "WorkerDied",
    "World",
    "choose_launcher",
    "nanoseconds",
    "raw_path",
]

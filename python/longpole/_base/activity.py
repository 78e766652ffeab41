"""What a trace and its replay can both be asked."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.results import Result


@dataclass(frozen=True)
class Bandwidth(Result):
    """Bytes per second of all tasks together, in consecutive intervals from the start."""

    interval: float
    read: tuple[float, ...]
    write: tuple[float, ...]


@dataclass(frozen=True)
class ResponseTimes(Result):
    """In seconds. The quantiles are those of the calls themselves, within 0.4%."""

    n: int
    mean: float
    median: float
    p99: float
    slowest: float


@dataclass(frozen=True)
class Activity(Result):
    seconds: float
    """From the first process's start to the last one's end."""
    bytes_read: int
    bytes_written: int
    bandwidth: Bandwidth
    response_times: Mapping[str, ResponseTimes]
    """By kind of call: read, write, sync, open, close and metadata."""

"""What ``replay`` returns or raises."""

from collections.abc import Mapping
from dataclasses import dataclass

from longpole._base.activity import Activity, Bandwidth, ResponseTimes
from longpole._base.folders import FolderSummary
from longpole._base.results import Caveat, Reportable
from longpole._worker.trace_jobs import Needs


@dataclass(frozen=True)
class Replay(Reportable):
    """A dry run has no times. Bytes, bandwidth and response times are those of the middle run."""

    trace: str
    directory: str
    filesystem: str
    mode: str
    compute: str
    """spin or sleep."""
    compute_scale: float
    seconds: float | None
    """The median of ``runs``."""
    runs: tuple[float, ...]
    """Each from the first process's start to the last one's end, set-up excluded."""
    bytes_read: int
    bytes_written: int
    bandwidth: Bandwidth | None
    response_times: Mapping[str, ResponseTimes]
    original: Activity
    folders: tuple[FolderSummary, ...]
    needs: Needs
    warnings: tuple[Caveat, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.trace,)

"""When a request was so quick that memory, and no device or network, must have served it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:  # The probe uses this, and numpy would double its memory.
    import numpy as np
    from numpy.typing import NDArray


@overload
def memory_time(size: int, bypassed: bool) -> float: ...
@overload
def memory_time(size: NDArray[Any], bypassed: bool) -> NDArray[np.float64]: ...
def memory_time(size: Any, bypassed: bool) -> Any:
    """In seconds. If the cache was to be ``bypassed``, only a time that storage hardly reaches says so."""
    latency, bytes_per_second = (8e-6, 5e9) if bypassed else (20e-6, 500e6)
    return latency + size / bytes_per_second

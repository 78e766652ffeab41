"""When a request was so quick that memory, and no device or network, must have served it."""


def memory_time(size: int, bypassed: bool) -> float:
    """In seconds. If the cache was to be ``bypassed``, only a time that storage hardly reaches says so."""
    latency, bytes_per_second = (8e-6, 5e9) if bypassed else (20e-6, 500e6)
    return latency + size / bytes_per_second

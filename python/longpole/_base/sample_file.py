"""What the writer and the reader of longpole's own sample files agree on.

The first line is ``# longpole samples VERSION``. Then come ``# key: value`` lines, each value a JSON
string, and then the header and the rows. No other line holds a ``#``.
"""

SIGNATURE = "# longpole samples"
VERSION = 1

COLUMNS = (
    *("round", "rank", "host", "target", "op", "bytes", "offset", "concurrency", "api", "cache"),
    *("stripe_count", "stripe_size", "start", "seconds", "open_seconds", "sync_seconds", "close_seconds"),
    "error",
)

TIMED_OUT = "timeout"
"""The ``error`` of a request that never returned. Its ``seconds`` is a lower bound."""

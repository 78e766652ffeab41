"""Opens a file, identifies it once, and reads it as samples, runs or a trace."""

from lazy_loader import attach_stub

# The names in __init__.pyi load every format, which takes longer than diagnosing a Darshan log.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)

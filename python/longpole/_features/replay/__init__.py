"""Has the worker replay a trace, and says how it went."""

"""Summarises a trace, and exports it for people and for other tools."""

from longpole._features.show.result import TraceSummary
from longpole._features.show.run import show

__all__ = ["TraceSummary", "show"]

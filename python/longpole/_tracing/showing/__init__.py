"""Summarises a trace, and exports it for people and for other tools."""

from longpole._tracing.showing.result import TraceSummary
from longpole._tracing.showing.run import show

__all__ = ["TraceSummary", "show"]

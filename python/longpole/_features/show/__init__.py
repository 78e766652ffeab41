"""Summarises a trace, and exports it for people and for other tools."""

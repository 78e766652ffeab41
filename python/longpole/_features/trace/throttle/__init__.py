"""Runs a command once for each throttled task, and merges the runs into one trace."""

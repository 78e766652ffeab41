"""Runs a command once for each throttled node, and merges the runs into one trace."""

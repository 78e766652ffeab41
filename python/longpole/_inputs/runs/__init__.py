"""Runs, from the output of benchmarks and from tables of time and value.

``parsing`` cuts a text into invocations, and hands each to a reader in ``formats`` as a ``Printout``.
The reader yields a ``Draft`` for each run. ``table`` reads what no tool claims.
"""

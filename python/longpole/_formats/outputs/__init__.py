"""Runs, from the output of benchmarks and from tables of time and value.

``parsing`` cuts a text into invocations, and hands each to a reader in ``tools`` as a ``Printout``.
The reader yields a ``Draft`` for each run. ``tables`` reads what no tool claims.
"""

from longpole._formats.outputs.options import ReadOptions
from longpole._formats.outputs.parsing import parse_output
from longpole._formats.outputs.reading import read_runs
from longpole._formats.outputs.result import Reading
from longpole._formats.outputs.tools import TOOLS

__all__ = ["TOOLS", "ReadOptions", "Reading", "parse_output", "read_runs"]

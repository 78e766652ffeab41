"""Opens a file, identifies it once, and reads it as samples, runs or a trace."""

from longpole._base.read_options import ReadOptions
from longpole._inputs.formats import TOOLS
from longpole._inputs.runs.parsing import parse_output
from longpole._inputs.runs.reading import read_runs
from longpole._inputs.runs.result import Reading
from longpole._inputs.samples.reading import Data, read_samples

__all__ = ["TOOLS", "Data", "ReadOptions", "Reading", "parse_output", "read_runs", "read_samples"]

from .formats import TOOLS as TOOLS
from .runs.parsing import parse_output as parse_output
from .runs.reading import read_runs as read_runs
from .runs.result import Reading as Reading
from .samples.reading import Data as Data
from .samples.reading import read_samples as read_samples

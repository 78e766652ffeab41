"""One module for each format. To add one, write its module and name it below.

A benchmark's report has a ``Reader``, as one text may hold many reports. Any other file has a ``Format``.
"""

from importlib import import_module

from longpole._inputs.format import Format
from longpole._inputs.runs.draft import Reader

# The first format that recognises a file has it.
_MODULES = (
    "ior_text",
    "ior_csv",
    "ior_json",
    "mdtest",
    "io500",
    "fio_json",
    "fio_text",
    "fio_terse",
    "elbencho",
    "ioping",
    "warp",
    "dlio",
    "reframe",
    "hpcc",
    "hpl",
    "nccl",
    "npb",
    "imb",
    "osu",
    "namd",
    "nwchem",
    "lammps",
    "gromacs",
    "darshan_trace",
    "dftracer",
    "elbencho_log",
    "warp_log",
    "mdtest_ranks",
    "fio_histogram",
    "timed_write",
    "own",
    "fio_log",
    "ior_log",
    "strace",
)
_DEFINED = [each for name in _MODULES for each in vars(import_module(f"{__name__}.{name}")).values()]

FORMATS = tuple(each for each in _DEFINED if isinstance(each, Format))
READERS = tuple(each for each in _DEFINED if isinstance(each, Reader))
TOOLS = tuple(dict.fromkeys(reader.tool for reader in READERS))

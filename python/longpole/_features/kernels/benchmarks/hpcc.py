"""HPC Challenge, with the same memory for each rank at any scale."""

import math
import re

from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import size, takes

# HPCC reads the start of each line, by position.
_INPUT = """\
HPC Challenge
as a kernel of longpole
unused     output file
8          output device
1          problem sizes
{order}
1          block sizes
{block}
0          row-major ranks
1          grids
{rows}
{columns}
16.0       largest scaled residual that passes
1          panel factorisations
2          right-looking
1          recursion limits
4
1          recursion widths
2
1          recursive factorisations
1          Crout
1          broadcasts
1          modified ring
1          look-ahead depths
1
2          mixed swapping
64         swapping threshold
0          L1 transposed
0          U transposed
1          equilibration
8          alignment
-          PTRANS takes the sizes above, and no others
0
0
0
0
"""


class Hpcc(Benchmark):
    name = "hpcc"
    summary = "HPC Challenge: HPL, DGEMM, STREAM, PTRANS, RandomAccess, FFT and latency"
    source = "Debian's package is hpcc."
    executables = ("hpcc",)
    parameters = takes(memory=size("128MiB", quick="256KiB"))
    world = r"^CommWorldProcs=(\d+)"

    def recipe(self, case: Case) -> Recipe:
        widest = math.isqrt(case.number("memory") * case.ranks // 8)
        block = 128 if widest >= 2048 else 16
        rows = max(count for count in range(1, math.isqrt(case.ranks) + 1) if case.ranks % count == 0)
        text = _INPUT.format(
            order=widest // block * block, block=block, rows=rows, columns=case.ranks // rows
        )
        return Recipe([case.program], {"hpccinf.txt": text}, report="hpccoutf.txt")

    def flaw(self, case: Case, output: str) -> str | None:
        if not re.search(r"^Success=1$", output, re.MULTILINE) or re.search(r"\bFAILED\b", output):
            return "HPCC's own checks of its results did not pass."
        return None

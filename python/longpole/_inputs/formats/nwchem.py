"""NWChem, from version 5 on."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, clock, quote

_BANNER = r"Northwest Computational Chemistry Package \(NWChem\) (\S+)"
_END = r"Total times cpu: ?([\d.]+)s wall: ?([\d.]+)s"
# Its errors stand between rules, above the line of the input that was being read.
_ERROR = r"(?<=-\n).*(?=\n-+\n-+\ncurrent input line)|.*(?:ARMCI|ga_error|Received an Error).*"


def _read(printout: Printout) -> Iterator[Draft]:
    draft = Draft(
        version=printout.first(_BANNER),
        began=clock(printout.first("date = (.*)")),
        ranks=printout.count(r"nproc = (\d+)"),
    )
    draft.describe(input=PurePosixPath(printout.first("input = (.*)") or "").name)
    if end := printout.match(_END):
        draft.add("wall_time", end[2], "s")
        draft.add("cpu_time", end[1], "s")
    else:
        draft.failure = printout.why_unfinished(_ERROR)
    if doubt := printout.match(r"Total .*energy.*NaN.*|.*(?:Calculation|Optimization) failed to converge.*"):
        draft.doubt = quote(doubt[0])
    yield draft


READER = Reader("nwchem", _read, begin=_BANNER, end=_END, sign=_END)

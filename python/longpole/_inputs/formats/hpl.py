"""HPL, and the vendors' builds that keep its table. Each test of its input is a run."""

import math
from collections.abc import Iterator

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import NUMBER, Printout, clock, number, quote

_BANNER = r"HPL(?:inpack|-NVIDIA) (\S+) -- "
# HPCC prints HPL's banner below its own, and again in its section.
_IN_HPCC = r"(?:Begin of HPL section\.|Hostname: '.*'\n#+)\n=+\n"
_RESULT = rf"(W[RC]\w*) (\d+) (\d+) (\d+) (\d+) ({NUMBER}) (\d\.\d+[eE][-+]\d\d)(?: .*)?$"
_CHECK = r"\|\|Ax-b\|\|.*(?:PASSED|FAILED)"


def _read(printout: Printout) -> Iterator[Draft]:
    if printout.match(rf"{_IN_HPCC}|(?:Begin|End) of \w+ section\."):
        return
    version, tests = printout.first(_BANNER), printout.sections(_RESULT)
    line = printout.text.count("\n") - sum(test.text.count("\n") for test in tests)
    for test in tests:
        draft = _test(test, version)
        draft.lines = [0, *range(line, line := line + test.text.count("\n"))] if line else None
        is_checked = test.match(_CHECK) or test is not tests[-1] or test.match(r"Finished \d|End of Tests")
        if not is_checked and printout.match("- Computational tests pass if"):
            draft.failure = test.why_unfinished()
        yield draft
    if not tests:
        yield Draft(version=version, failure=printout.why_unfinished(r"HPL ERROR.*\n.*"))
    elif not draft.failure and (cause := tests[-1].abort_line(r"HPL ERROR.*\n.*")):
        yield Draft(version=version, failure=cause)  # the next test, which printed nothing


def _test(test: Printout, version: str | None) -> Draft:
    variant, order, block, rows, columns, seconds, rate = next(test.matches(_RESULT)).groups()
    began = clock(test.first(r"HPL_pdgesv\(\) start time (.*)"))
    draft = Draft(version=version, began=began, ranks=int(rows) * int(columns))
    draft.describe(n=order, nb=block, grid=f"{rows}x{columns}", variant=variant)
    draft.add("hpl", rate, "Gflop/s")
    draft.add("hpl_time", number(seconds) or None, "s")
    failed = test.match(r"\|\|Ax-b\|\|.*FAILED")
    draft.doubt = quote(failed[0]) if failed else contradiction(order, seconds, float(rate) * 1e9)
    return draft


def contradiction(order: str | None, seconds: str | None, rate: float) -> str | None:
    """The rate is a known number of operations over the time."""
    size, time = number(order), number(seconds)
    if not (size and time and rate):
        return None
    implied = (2 / 3 * size + 3 / 2) * size * size / rate
    agree = math.isclose(implied, time, rel_tol=0.02, abs_tol=0.01)
    return None if agree else f"{rate / 1e9:g} Gflop/s at N={order} take {implied:.4g} s, and not {time:g} s"


READER = Reader("hpl", _read, begin=f"(?:{_IN_HPCC})?{_BANNER}", end=f"{_RESULT}|{_CHECK}", sign=_RESULT)

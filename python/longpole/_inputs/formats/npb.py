"""The NAS Parallel Benchmarks: serial, OpenMP, MPI and multi-zone."""

from collections.abc import Iterator

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, number

_BANNER = r"NAS Parallel Benchmarks.*- ([A-Z]{2}(?:-[A-Z]{2})?)\b.*Benchmark"
_COMPLETED = r"(\S+) Benchmark [Cc]ompleted"


def _read(printout: Printout) -> Iterator[Draft]:
    report = next(iter(printout.sections(_COMPLETED)), Printout(""))
    draft = Draft(
        version=report.first(r"Version = (\S+)") or printout.first(r"NAS Parallel Benchmarks \D*(\d[\d.]*)"),
        ranks=report.count(r"Total processes = (\d+)")
        or printout.count(r"(?:Total n|N)umber of (?:active )?processes ?: (\d+)"),
    )
    threads = report.count(r"Total threads = (\d+)") or printout.count(r"Number of available threads: (\d+)")
    draft.describe(
        benchmark=(printout.first(_BANNER) or report.first(_COMPLETED) or "").lower(),
        threads=threads != 1 and threads,
        **{"class": report.first(r"Class = (\S+)") or printout.first(r".*\(class (\w)\)")},
    )
    draft.note(compile_flags=report.first(r"[FC]FLAGS = (.*)"))
    unit = "Mflop/s" if report.match("Operation type = floating point") else "Mop/s"
    draft.add("wall_time", number(report.first(r"Time in seconds = (\S+)")) or None, "s")
    draft.add("rate", report.first(r"Mop/s total = (\S+)"), unit)
    draft.add("rate_per_process", report.first(r"Mop/s/(?:process|thread) = (\S+)"), unit)
    verdict = report.first(r"Verification = (SUCCESSFUL|UNSUCCESSFUL|NOT PERFORMED|FAILED)")
    if not verdict:
        draft.failure = printout.why_unfinished(r".*(?:ERROR|Error).*")
    elif verdict != "SUCCESSFUL":
        draft.doubt = f"verification: {verdict.lower()}"
    elif (
        len(rates := [m.value for m in draft.metrics.values() if "rate" in m.name]) == 2
        and rates[1] > rates[0]
    ):
        draft.doubt = "one process is said to be faster than all together"
    yield draft


READER = Reader("npb", _read, begin=_BANNER, end="Verification =", sign="Mop/s total =")

"""The HPC Challenge's hpccoutf.txt, to which every run appends."""

from collections.abc import Iterator
from datetime import datetime, timezone

from longpole._inputs.formats import hpl
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, number, whole

_METRICS = {
    "HPL_Tflops": ("hpl", "Tflop/s"),
    "HPL_time": ("hpl_time", "s"),
    "PTRANS_GBs": ("ptrans", "GB/s"),
    **{f"{mode}DGEMM_Gflops": (f"{mode.lower()}_dgemm", "Gflop/s") for mode in ("Star", "Single")},
    **{f"{mode}FFT_Gflops": (f"{mode.lower()}_fft", "Gflop/s") for mode in ("MPI", "Star", "Single")},
    **{
        f"{mode}RandomAccess{generator}_GUPs": (f"{mode}_random_access{generator}".lower(), "GUP/s")
        for mode in ("MPI", "Star", "Single")
        for generator in ("", "_LCG")
    },
    **{
        f"{mode}STREAM_{loop}": (f"{mode}_stream_{loop}".lower(), "GB/s")
        for mode in ("Star", "Single")
        for loop in ("Copy", "Scale", "Add", "Triad")
    },
    **{
        f"{pattern}{key}": (f"{name}_{ending}", unit)
        for pattern, name in (
            ("AvgPingPong", "pingpong"),
            ("MinPingPong", "pingpong_min"),
            ("MaxPingPong", "pingpong_max"),
            ("NaturallyOrderedRing", "natural_ring"),
            ("RandomlyOrderedRing", "random_ring"),
        )
        for key, ending, unit in (
            ("Latency_usec", "latency", "us"),
            ("Bandwidth_GBytes", "bandwidth", "GB/s"),
        )
    },
}
_FAILED_CHECK = (
    r"(?:\|\|Ax-b.*|WALL .*)FAILED.*|Found \d+ errors.*\(failed\).*|Node\(s\) with error [1-9].*"
    r"|[1-9]\d* tests completed and failed.*"
)


def _read(printout: Printout) -> Iterator[Draft]:
    summary = {line[1]: line[2] for line in printout.matches(r"(\w+)=(\S+)$")}
    times = [
        datetime.fromtimestamp(int(at), timezone.utc) for at in printout.all(r"Current time \((\d{1,10})\)")
    ]
    rows, columns = printout.count(r"P : (\d+)"), printout.count(r"Q : (\d+)")
    draft = Draft(
        version=printout.first(r".*Challenge Benchmark version (\S+)"),
        began=times[0] if times else None,
        ranks=whole(summary.get("CommWorldProcs")) or (rows and columns and rows * columns),
    )
    draft.describe(
        n=printout.first(r"N : (\d.*)") or summary.get("HPL_N"),
        nb=printout.first(r"NB : (\d.*)") or summary.get("HPL_NB"),
        grid=rows and f"{rows}x{columns}",
    )
    for key, (name, unit) in _METRICS.items():
        # A test that was not run leaves -1.
        if (value := number(summary.get(key))) and value > 0:
            draft.add(name, value, unit)
    draft.add_wall_time(times[-1] if printout.match("End of HPC Challenge tests") and times else None)
    failed_check = printout.first(f"({_FAILED_CHECK})")
    if not printout.match("End of Summary section"):
        section = printout.last(r"Begin of (\w+) section")
        draft.failure = (
            printout.abort_line("HPL ERROR.*") or f"the output ends in the {section or 'first'} section"
        )
    elif failed_check or summary.get("Success") == "0":
        draft.doubt = failed_check or "HPCC reports Success=0"
    elif flops := draft.metrics.get("hpl"):
        draft.doubt = hpl.contradiction(summary.get("HPL_N"), summary.get("HPL_time"), flops.value)
    yield draft


READER = Reader(
    "hpcc",
    _read,
    begin="This is the DARPA/DOE HPC Challenge Benchmark",
    end="End of Summary section",
    sign="HPL_Tflops=",
)

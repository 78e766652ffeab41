"""The log or the screen output of GROMACS's mdrun, from version 4 on."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import PurePosixPath

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, clock, quote

_BANNER = r":-\) (?:GROMACS - \S* ?mdrun\S*, .*|\S*mdrun\S*(?: \(double precision\))?) \(-:"
_TIME = r"(?:Core t|NODE) \(s\) (?:Wall t|Real) \(s\) \(%\)\nTime: (\S+) (\S+)"
_SPEED = r"(.*\(ns/day\).*)\nPerformance: ((?:[\d.]+ )+\d+\.\d{3})$"
_ERROR = r"Fatal error:\n.*|Error in user input:\n.*"
_DOUBT = r"Received the \w+ signal.*|Step \d+.*(?:LINCS WARNING|Run time exceeded).*"


def _read(printout: Printout) -> Iterator[Draft]:
    speed, time = printout.match(_SPEED), printout.match(_TIME)
    if not speed and printout.match(
        r"(?:Steepest Descents|.*Conjugate Gradients|Low-Memory BFGS.*) (?:conv|did)"
    ):
        return  # a minimisation reports no speed
    draft = _describe(printout)
    if speed and time:
        speeds = dict(zip(re.findall(r"\((.*?)\)", speed[1]), speed[2].split(), strict=False))
        draft.add("ns_per_day", speeds.get("ns/day"), "ns/day")
        draft.add("wall_time", time[2], "s")
        draft.add("cpu_time", time[1], "s")
        # Job scripts often print the log after the screen output.
        draft.fingerprint = time[0] + speed[0]
        ended = clock(printout.first(r"Finished mdrun on \w+ 0 (.*)"))
        if ended and not draft.began and (wall_time := draft.metrics.get("wall_time")):
            draft.began = ended - timedelta(seconds=round(wall_time.value))
    else:
        draft.failure = printout.why_unfinished(_ERROR)
    if doubt := printout.match(_DOUBT):
        draft.doubt = quote(doubt[0])
    yield draft


def _describe(printout: Printout) -> Draft:
    draft = Draft(
        version=printout.first(r"(?::-\) GROMACS - .*mdrun\S*,|GROMACS version:) (?:VERSION )?(\S+)"),
        began=clock(printout.first(r"Started mdrun on \w+ 0 (.*)")),
        nodes=printout.count(r"Running on (\d+) nodes? with"),
        ranks=printout.count(r"(?:Using|On) (\d+) MPI (?:process|thread|rank)"),
    )
    system = printout.first(r"(?:Reading file|\S*(?:gmx\S* )?mdrun\S* (?:.* )?-(?:s|deffnm)) ([^\s,]+)")
    threads = printout.count(r"Using (\d+) OpenMP thread") or 1
    draft.describe(
        input=PurePosixPath(system or "topol").name.removesuffix(".tpr"),
        atoms=printout.first(r"There are: (\d+) Atoms"),
        steps=printout.first(r".*mdrun.* -nsteps (\d+)")
        or printout.first(r"(?:nsteps = |(?=\d+ steps,))(\d+)"),
        threads=threads > 1 and threads,
    )
    draft.note(simd=printout.first(r"SIMD instructions: (\S+)"))
    return draft


READER = Reader("gromacs", _read, begin=_BANNER, end="Performance: |Finished mdrun", sign=_SPEED)

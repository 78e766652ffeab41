"""LAMMPS's log or screen output. Each ``run`` or ``minimize`` of a script is a run."""

from collections.abc import Iterator

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import NUMBER, Printout, number

_BANNER = r"LAMMPS \((\d+ \w+ \d{4}.*)\)$"
_LOOP = rf"Loop time of ({NUMBER}) on (\d+) procs .*?for (\d+) steps with (\d+) atoms"
_SETUP = "Per MPI rank memory allocation|Memory usage per processor"
_PAIR = r"(?:\(1\) pair|pair_style) ([\w/]+)"
_ERROR = r"ERROR.*"
_STOPPED = r"(?:WARNING: )?(?:Wall time limit reached|Fix halt condition.*met|Lost atoms).*"
_OLD_PARTS = {"kspce": "kspace", "outpt": "output"}


def _read(printout: Printout) -> Iterator[Draft]:
    version, pair = printout.first(_BANNER), None
    sections = printout.sections(_SETUP)
    if len(sections) < len(printout.all(_LOOP)):
        sections = printout.sections(_LOOP)
    before = Printout(printout.text[: len(printout.text) - sum(len(part.text) for part in sections)])
    line = before.text.count("\n")
    for position, section in enumerate(sections or [printout]):
        pair = before.last(_PAIR) or pair
        draft = Draft(version=version)
        if len(sections) > 1:
            draft.lines = [0, *range(line, line := line + section.text.count("\n"))]
        draft.describe(pair=pair, run=position and position + 1)
        _add_loop(draft, section)
        is_last = position + 1 >= len(sections)
        if not draft.metrics or (is_last and not section.match("Dangerous builds|Total wall time")):
            draft.failure = section.why_unfinished(_ERROR)
        elif section.match(r"(?:\d|\w+ =).*\bnan\b"):
            draft.doubt = "the thermodynamic output is not a number"
        else:
            draft.doubt = section.abort_line(f"{_ERROR}|{_STOPPED}")
        # Job scripts often print the log after the screen output.
        if (loop := section.match(_LOOP)) and not draft.failure:
            draft.fingerprint = f"{position} {loop[0]}"
        yield draft
        before = section


def _add_loop(draft: Draft, section: Printout) -> None:
    if not (loop := section.match(_LOOP)):
        return
    seconds, steps, atoms = float(loop[1]), int(loop[3]), int(loop[4])
    threads = section.count(r".* MPI tasks x (\d+) OpenMP") or 1
    draft.ranks = section.count(r".* CPU use with (\d+) MPI tasks") or int(loop[2])
    # A minimisation takes as many steps as it needs.
    draft.describe(atoms=atoms, steps=not section.match("Minimization stats") and steps)
    draft.describe(threads=threads > 1 and threads)
    draft.add("loop_time", seconds, "s")
    speed = section.first(rf"Performance: .*?({NUMBER}) timesteps/s")
    draft.add("timesteps_per_second", speed or (steps / seconds if steps and seconds else None), "1/s")
    for unit in ("ns", "tau"):
        draft.add(f"{unit}_per_day", section.first(rf"Performance: ({NUMBER}) {unit}/day"), f"{unit}/day")
    for part in section.matches(r"(\w+) (?:\| [^|]*\| (\S+) \||time \(%\) = (\S+))"):
        name = _OLD_PARTS.get(part[1].lower(), part[1].lower())
        draft.add(f"{name}_time", number(part[2] or part[3]) or None, "s")
    if total := section.match(r"Total wall time: (\d+):(\d\d):(\d\d)"):
        draft.add("wall_time", int(total[1]) * 3600 + int(total[2]) * 60 + int(total[3]) or None, "s")
    draft.add("steps", steps)
    draft.add("atoms", atoms)


READER = Reader("lammps", _read, begin=_BANNER, end=_LOOP, sign=_LOOP)

"""NAMD 2 and 3. The log has no date."""

from collections.abc import Iterator

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import NUMBER, Printout, number, quote

_BANNER = r"Info: NAMD (\S+(?: \S+)?) for "
_END = r"WallClock: (\S+) CPUTime: (\S+) Memory: (\S+) ([kM])B"
_BENCHMARK = rf"Info: Benchmark time: \d+ CPUs ({NUMBER}) s/step ({NUMBER}) (days/ns|ns/day)"


def _read(printout: Printout) -> Iterator[Draft]:
    draft = Draft(
        version=printout.first(_BANNER),
        nodes=printout.count(r"Info: Running on .* (\d+) physical nodes"),
        ranks=printout.count(r"Info: Running on (\d+) processors"),
    )
    femtoseconds = number(printout.first(r"Info: TIMESTEP (\S+)"))
    draft.describe(
        atoms=printout.first(r"Info: (\d+) ATOMS$"),
        steps=printout.count(r"Info: NUMBER OF STEPS (\d+)")
        or printout.count(r"TCL: Running for (\d+) steps"),
        timestep=femtoseconds and f"{femtoseconds:g}fs",
    )
    draft.note(build=printout.first(r"Info: NAMD .* for (\S+)"))
    if not (end := printout.match(_END)) or printout.match("FATAL ERROR"):
        draft.failure = printout.why_unfinished("FATAL ERROR.*")
    else:
        draft.add("wall_time", end[1], "s")
        draft.add("cpu_time", end[2], "s")
        draft.add("memory", end[3], f"{end[4]}iB", "smaller")
        _add_speed(draft, printout, femtoseconds)
    if doubt := printout.match(r"ERROR: .*|ENERGY: .*(?:nan|9999999999).*"):
        draft.doubt = quote(doubt[0])
    yield draft


def _add_speed(draft: Draft, printout: Printout, femtoseconds: float | None) -> None:
    """The last benchmark line comes after load balancing has settled. A short run has only timings."""
    if lines := list(printout.matches(_BENCHMARK)):
        seconds, speed, unit = number(lines[-1][1]), number(lines[-1][2]), lines[-1][3]
    else:
        seconds = number(printout.last(rf"TIMING: .* Wall: \S+ ({NUMBER})/step"))
        speed, unit = seconds and femtoseconds and 86400e-6 * femtoseconds / seconds, "ns/day"
    draft.add("step_time", seconds, "s")
    if speed:
        draft.add("ns_per_day", speed if unit == "ns/day" else 1 / speed, "ns/day")
        draft.add("days_per_ns", 1 / speed if unit == "ns/day" else speed, "day/ns", "smaller")


READER = Reader("namd", _read, begin=_BANNER, end="WallClock:", sign="Info: Benchmark time:")

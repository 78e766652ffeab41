"""fio's terse report, in versions 3 to 5 of that format. It has no date and no options."""

from collections.abc import Iterator

from longpole._inputs.formats import fio
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, number, whole

_LINE = r"[345];fio-[^;\n]*;.*"
_FIELDS_BEFORE = 5
_FIELDS_PER_DIRECTION = {"3": 41, "4": 41, "5": 47}


def _read(printout: Printout) -> Iterator[Draft]:
    lines = [line.split(";") for line in printout.all(f"({_LINE})")]
    draft = Draft(version=lines[0][1].removeprefix("fio-"))
    jobs = []
    for cells in lines:
        width = _FIELDS_PER_DIRECTION[cells[0]]
        directions = fio.DIRECTIONS[: 2 if cells[0] == "3" else 3]
        if len(cells) <= _FIELDS_BEFORE + width * len(directions):
            draft.failure = printout.why_unfinished()
            break
        parts = {name: cells[_FIELDS_BEFORE + at * width :][:width] for at, name in enumerate(directions)}
        flows = {name: _flow(part) for name, part in parts.items() if number(part[0])}
        jobs.append(fio.Job(cells[2], {}, whole(cells[4]) or 0, flows))
    fio.add_jobs(draft, jobs)
    yield draft


def _flow(cells: list[str]) -> fio.Flow:
    """In KiB/s and microseconds."""
    latencies = {"clat_mean": cells[10], "clat_max": cells[9], "lat_mean": cells[34], "lat_max": cells[33]}
    for level, _, value in (cell.partition("%=") for cell in cells[12:32]):
        if label := fio.PERCENTILES.get(number(level) or 0):
            latencies[f"clat_{label}"] = value
    seconds = {name: (number(value) or 0) * 1e-6 for name, value in latencies.items()}
    bandwidth, iops, milliseconds = (number(cell) or 0 for cell in cells[1:4])
    return fio.Flow(bandwidth * 1024, iops, milliseconds / 1000, seconds)


READER = Reader("fio", _read, begin=rf"(?:{_LINE}\n)+", end=_LINE)

"""fio's terse report, in versions 3 to 5 of that format: a line for each job, with no date and no options.

Nothing marks where a report ends. But a line gives the job's share of its group's bandwidth, and so that
bandwidth: a group is whole when its lines add up to it.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from longpole._inputs.formats import fio
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, number, whole

_LINE = r"[345];fio-[^;\n]*;.*"
# What a client prints between the lines of its servers: their disks, and its own progress.
_BETWEEN = r"(?:(?:;.*|Jobs: .*|)\n)*"
_JOB = re.compile(r"\d;fio-(?![^;]*;;-1;)")
"""With several priorities in one group, fio 3.33 adds a line of no job."""
_FIRST_SHARE = 0.5
"""Seconds until fio first samples a job's bandwidth. Lines of shorter jobs are taken for one run."""
_FIELDS_BEFORE, _FIELDS_AFTER = 5, 34
_FIELDS_PER_DIRECTION = {"3": 41, "4": 41, "5": 47}


@dataclass
class _Line:
    number: int
    version: str
    job: fio.JobReport | None
    """None if the line is cut short."""
    group_bandwidths: dict[str, float]
    """Infinite where the share is given as 100%, which also stands for more. Absent where it is not given."""


def _read(printout: Printout) -> Iterator[Draft]:
    texts = printout.text.split("\n")
    position = count = 0
    for block in printout.matches(rf"((?:{fio.SIGNAL}\n)?)(?:{_LINE}\n{_BETWEEN})+"):
        count += printout.text.count("\n", position, block.start())
        position = block.start()
        numbers = range(count, count + block[0].count("\n"))
        lines = [_parse(at, texts[at]) for at in numbers if _JOB.match(texts[at])]
        if not lines or _is_reported_again(
            lines, Printout(printout.text[block.end() : block.end() + 100_000])
        ):
            continue
        above = takewhile(_is_announcement, (texts[at] for at in reversed(range(count))))
        clients = sum(text.startswith("Starting ") for text in above)
        if clients > 1 and not any(line.job and line.job.name == fio.ALL_CLIENTS for line in lines):
            cause = f"not all of its {clients} clients reported"
            yield Draft(version=lines[0].version, lines=numbers, failure=cause)
            continue
        for run in _runs(lines):
            first = count if block[1] and run[0] is lines[0] else run[0].number
            yield _draft(run, range(first, run[-1].number + 1), texts)


def _is_announcement(text: str) -> bool:
    """On its own, fio prints none of this above terse lines."""
    return not text or text.startswith(("Starting ", "Jobs: ", "...")) or ": (g=" in text


def _is_reported_again(lines: Sequence[_Line], after: Printout) -> bool:
    """With several formats at once, the others follow directly, and they say more."""
    following = Printout("\n".join(after.text.split("\n", 2)[:2]))
    if following.match(r"\A.*: \(groupid="):
        return True
    kibibytes = lines[0].job and next((round(flow.moved / 1024) for flow in lines[0].job.flows.values()), 0)
    return bool(following.match(r'\A\{\n"fio version"') and after.match(rf'"io_kbytes" : {kibibytes},'))


def _runs(lines: Sequence[_Line]) -> Iterator[list[_Line]]:
    """A client ends its run with the sum. Of the reports of --status-interval, the last counts."""
    start = 0
    for end, line in enumerate(lines, 1):
        if line.job and line.job.name == fio.ALL_CLIENTS:
            yield list(lines[start:end])
            start = end
    last: list[_Line] = []
    again = False
    for report in _reports(lines[start:]):
        again = bool(last) and _goes_on(last, report, again)
        if last and not again:
            yield last
        last = report
    if last:
        yield last


def _reports(lines: Sequence[_Line]) -> Iterator[list[_Line]]:
    report: list[_Line] = []
    for line in lines:
        if report and line.job and _begins_report(report, line, line.job):
            yield report
            report = []
        report.append(line)
    yield report


def _begins_report(report: Sequence[_Line], line: _Line, job: fio.JobReport) -> bool:
    if not (previous := report[-1].job) or job.group < previous.group:
        return True
    for direction, flow in job.flows.items():
        group = [
            (each.job.flows[direction], each.group_bandwidths.get(direction, 0))
            for each in report
            if each.job and each.job.group == job.group and direction in each.job.flows
        ]
        if not group:
            continue
        total, own = min(total for _, total in group), line.group_bandwidths.get(direction, 0)
        is_whole = total and math.isclose(fio.bandwidth_of([each for each, _ in group]), total, rel_tol=0.005)
        is_same_group = math.isclose(total, own, rel_tol=0.005)
        is_alone = own and not is_same_group and math.isclose(flow.bandwidth, own, rel_tol=0.005)
        if is_whole or is_alone or total == own == math.inf:
            return True
    return False


def _goes_on(earlier: Sequence[_Line], later: Sequence[_Line], again: bool) -> bool:
    before, after = ([line.job for line in report if line.job] for report in (earlier, later))
    if not before or [job.name for job in before] != [job.name for job in after[: len(before)]]:
        return False
    pairs = list(zip(before, after, strict=False))
    has_forgotten = any(
        direction not in new.flows or flow.latencies["lat_max"] > new.flows[direction].latencies["lat_max"]
        for old, new in pairs
        for direction, flow in old.flows.items()
    )
    done = [[sum(job.progress[at] for job in jobs) for at in (0, 1)] for jobs in (before, after)]
    return not has_forgotten and fio.goes_on(done[0], done[1], again)


def _draft(lines: Sequence[_Line], numbers: range, texts: Sequence[str]) -> Draft:
    printout = Printout("\n".join(texts[numbers.start : numbers.stop]))
    draft = Draft(version=lines[0].version, lines=numbers)
    jobs = [line.job for line in lines if line.job]
    total = jobs.pop() if jobs and jobs[-1].name == fio.ALL_CLIENTS else None
    if total and sum(job.progress[0] for job in jobs) > 1.01 * total.progress[0]:
        jobs = fio.last_reports(jobs)
    fio.add_jobs(draft, printout, jobs)
    unshared = [
        (line.job.group, direction)
        for line in lines
        if line.job and line.job.progress[1] > _FIRST_SHARE
        for direction in line.job.flows.keys() - line.group_bandwidths.keys()
    ]
    if not all(line.job for line in lines):
        draft.failure = printout.why_unfinished()
    elif not total and len(set(unshared)) < len(unshared):
        draft.doubt = draft.doubt or "the lines do not show whether their jobs ran together; fio's JSON does"
    return draft


def _parse(at: int, text: str) -> _Line:
    cells = text.split(";")
    line = _Line(at, cells[1].removeprefix("fio-"), None, {})
    width = _FIELDS_PER_DIRECTION.get(cells[0], len(cells))
    directions = fio.DIRECTIONS[: 2 if cells[0] == "3" else 3]
    # With unified_rw_reporting, the shares of the processor follow the first direction.
    if "".join(cells[_FIELDS_BEFORE + width :][:1]).endswith("%"):
        directions = ("mixed",)
    if len(cells) >= _FIELDS_BEFORE + width * len(directions) + _FIELDS_AFTER:
        line.job = fio.JobReport(cells[2], whole(cells[3]) or 0, {}, whole(cells[4]) or 0, {})
        for position, name in enumerate(directions):
            part = cells[_FIELDS_BEFORE + position * width :][:width]
            if number(part[0]):
                line.job.flows[name] = _flow(part)
            if (share := number(part[38].rstrip("%"))) and (mean := number(part[39])):
                line.group_bandwidths[name] = round(mean * 100 / share) * 1024 if share < 100 else math.inf
    return line


def _flow(cells: list[str]) -> fio.Flow:
    """In KiB and microseconds."""
    figures = {"clat_mean": cells[10], "clat_max": cells[9], "lat_mean": cells[34], "lat_max": cells[33]}
    seconds = {name: (number(value) or 0) * 1e-6 for name, value in figures.items()}
    levels = {
        level: (number(value) or 0) * 1e-6
        for text, _, value in (cell.partition("%=") for cell in cells[12:32])
        if (level := number(text))
    }
    moved, bandwidth, iops, milliseconds = (number(cell) or 0 for cell in cells[:4])
    latencies = seconds | fio.percentiles("clat", levels)
    return fio.Flow(bandwidth * 1024, iops, milliseconds / 1000, latencies, moved * 1024)


READER = Reader("fio", _read, begin=None, end=_LINE, sign=_LINE)

"""ReFrame's performance logs. Version 3 writes a line for each figure, and 4 a table with a row for each job.

A job that misses its reference is a "fail" to ReFrame, and here a good measurement of a slow system.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime

from longpole._base.runs import Better
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import better_of
from longpole._inputs.runs.printout import Printout, clock, number, whole

_LINE = r"\d{4}-[^|\n]*\|reframe \d"
_HEADING = r"(?:\w+[|,;])*job_completion_time([|,;])(?:[^=\n]*[|,;])?[^=\n]+_value[|,;][^=\n]*$"
_INFO = re.compile(r"(.*?)(?: /\w{8})?(?: @(\S+?)\+(\S+)| on (\S+) using (\S+))?")
_SETTINGS = ("jobid=", "num_tasks=")
_NOTHING = ("", "null", "None", "<undefined>")

Figure = tuple[str, str | None, str | None, str | None, str | None]
"""Its name, value and unit, and the thresholds below and above."""


def _read_lines(printout: Printout) -> Iterator[Draft]:
    if printout.match(_HEADING):  # version 4's rows may begin like these lines
        return
    draft, job = Draft(), None
    for at, line in enumerate(printout.text.split("\n")):
        if not re.match(_LINE, line):
            continue
        date, version, info, *cells = [*line.split("|"), "", ""]
        pairs = dict(cell.split("=", 1) for cell in cells if "=" in cell)
        figure = _figure_in(cells)
        if job != (job := (date, info, pairs.get("jobid"))) or (figure and figure[0] in draft.metrics):
            yield from [draft] if draft.lines else []
            draft = _describe({"job_completion_time": date, "version": version, "info": info} | pairs)
        draft.lines = [*(draft.lines or ()), at]
        if figure:
            _add(draft, figure)
        else:
            draft.failure = "its line is cut short"
    yield draft


def _figure_in(cells: list[str]) -> Figure | None:
    """Sites add and move cells. The figure is the last pair before ref=, and its unit the next plain cell."""
    pairs = [at for at, cell in enumerate(cells) if "=" in cell and not cell.startswith(_SETTINGS)]
    reference = next((at for at in pairs if cells[at].startswith("ref=")), None)
    place = (
        min(pairs, default=None)
        if reference is None
        else max((at for at in pairs if at < reference), default=None)
    )
    limits = re.search(r"l=(\S+), u=(\S+)\)|$", cells[reference or 0])
    if place is None or not limits or not cells[place + 1] or (reference is not None and not limits[1]):
        return None
    name, _, value = cells[place].rpartition("=")
    unit = next((cell for cell in cells[place + 1 : place + 3] if "=" not in cell), None)
    return name, value, unit, limits[1], limits[2]


def _read_table(printout: Printout) -> Iterator[Draft]:
    heading, *lines = printout.text.split("\n")
    separator = printout.first(_HEADING) or "|"
    keys = heading.split(separator)
    for at, line in enumerate(lines, 1):
        if separator not in line:
            continue
        cells = re.split(re.escape(separator) + r"(?![^{}\[\]]*[}\]])", line)
        row = {key: cell for key, cell in zip(keys, cells, strict=False) if cell not in _NOTHING}
        draft = _describe(row)
        draft.lines = [0, at]
        for name in (key.removesuffix("_value") for key in keys if key.endswith("_value")):
            value, unit, lower, upper = (
                row.get(f"{name}_{key}") for key in ("value", "unit", "lower_thres", "upper_thres")
            )
            _add(draft, (row.get("perf_var", name) if name == "perf" else name, value, unit, lower, upper))
        if len(cells) != len(keys):
            draft.failure = f"its row has {len(cells)} cells, and the heading {len(keys)}"
        elif not draft.metrics and "result" in row:
            draft.failure = row.get("fail_reason") or f"ReFrame gives no figure, and says {row['result']}"
        yield draft


def _describe(row: Mapping[str, str]) -> Draft:
    info = _INFO.fullmatch(row.get("info") or row.get("display_name") or row.get("name", ""))
    test, *found = info.groups() if info else ("",)
    system, environment = [*filter(None, found), None, None][:2]
    hosts = [host for host in row.get("job_nodelist", "").split(",") if host]
    draft = Draft(began=_time(row), ranks=whole(row.get("num_tasks")), hosts=hosts)
    draft.note(reframe=row.get("version", "").removeprefix("reframe "))
    draft.describe(
        test=test,
        system=system or ":".join(row[key] for key in ("system", "partition") if key in row),
        environment=environment or row.get("environ"),
    )
    return draft


def _time(row: Mapping[str, str]) -> datetime | None:
    text = row.get("job_completion_time", "").replace(" ", "T")
    return clock(text, "%Y-%m-%dT%H:%M:%S%z") or clock(text, "%Y-%m-%dT%H:%M:%S")


def _add(draft: Draft, figure: Figure) -> None:
    """A threshold on one side alone shows which way is worse."""
    name, value, unit, lower, upper = figure
    unit = None if unit in _NOTHING else unit
    has_lower, has_upper = number(lower) is not None, number(upper) is not None
    by_thresholds: Better | None = None if has_lower == has_upper else "larger" if has_lower else "smaller"
    draft.add(name, value, unit, better_of(name, unit) or by_thresholds)


LINES_READER = Reader("reframe", _read_lines, begin=None, end=r"\S", sign=_LINE)
TABLE_READER = Reader("reframe", _read_table, begin=_HEADING, end=r"\S")

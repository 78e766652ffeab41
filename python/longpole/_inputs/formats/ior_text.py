"""IOR's report as text, from version 2.10 on."""

import re
from collections.abc import Iterator

from longpole._inputs.formats import ior
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout

_KEYS = {
    "bw(MiB/s)": "bwMiB",
    "IOPS": "iops",
    "Latency(s)": "latency",
    "open(s)": "openTime",
    "wr/rd(s)": "wrRdTime",
    "close(s)": "closeTime",
    "total(s)": "totalTime",
    "Operation": "operation",
    "Mean(MiB)": "bwMeanMIB",
    "Mean(OPs)": "OPsMean",
    "Mean(s)": "MeanTime",
    "Stonewall(MiB)": "StoneWallbwMeanMIB",
}
_HEADER = {
    "Version": r"IOR-(\S+):",
    "Began": r"(?:Run b|B)egan ?: (.*)",
    "Command line": r"Command line(?: used)? ?: (.*)",
    "Machine": r"Machine ?: (.*)",
    "Finished": r"(?:Run f|F)inished ?: (.*\d{4})$",
}


def _read(printout: Printout) -> Iterator[Draft]:
    if printout.match(r'\A.*\n\{\n"Began"'):
        return iter(())  # IOR 3.2 prints its banner above the JSON too
    header = {key: value for key, pattern in _HEADER.items() if (value := printout.first(pattern))}
    rows, summary = _tables(printout)
    sections = printout.sections(r"TestID ?:|Test \d+ started") or printout.sections("Summary:$")
    tests = []
    for position, section in enumerate(sections):
        own_rows, own_summary = _tables(section)
        if any("Test#" in row for row in summary):
            own_summary = [row for row in summary if row.get("Test#") == str(position)]
        tests.append(ior.Test(_settings(section), own_rows, own_summary))
    return ior.drafts(printout, header, tests or [ior.Test({}, rows, summary)])


def _settings(section: Printout) -> dict[str, str]:
    settings = dict(reversed(re.findall(r"^([A-Za-z][A-Za-z ]*?) ?[:=] (.*)", section.text, re.MULTILINE)))
    if clients := section.match(r"clients = (\d+) \((\d+) per node"):
        settings["tasks"], settings["clients per node"] = clients.groups()
    if started := section.first(r"Test \d+ started: (.*)"):
        settings["StartTime"] = started
    return settings


def _tables(section: Printout) -> tuple[list[ior.Row], list[ior.Row]]:
    """The rows of results and of the summary, each read by the heading above it."""
    rows: list[ior.Row] = []
    summary: list[ior.Row] = []
    keys: list[str] = []
    for line in section.all(r"((?:access bw|Operation Max|(?:write|read|remove) [-\di]).*)"):
        cells = line.replace(" (", "(").replace("Std Dev", "StdDev").replace("Op grep ", "").split()
        if cells[0] in ("access", "Operation"):
            keys = [_KEYS.get(cell, cell) for cell in cells]
        elif cells[0] == "remove" and len(cells) > 2:
            # Some versions print too few dashes before the time.
            rows.append({"access": "remove", "totalTime": cells[-2]})
        elif keys and len(cells) >= len(keys):
            (rows if keys[0] == "access" else summary).append(dict(zip(keys, cells, strict=False)))
    return rows, summary


READER = Reader(
    "ior",
    _read,
    begin=r"IOR-\S+: MPI Coordinated Test",
    end=r"(?:Run f|F)inished ?:|(?:write|read) \d",
    sign=r"access bw\(MiB/s\) (?!.*numTasks)|Operation Max ?\(MiB\)",
)

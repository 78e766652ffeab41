"""elbencho's results as CSV and as JSON. Each phase is a line, and the phases of one command are a run."""

import csv
import json
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from longpole._base.runs import Run
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.measures import size_name
from longpole._inputs.runs.printout import Printout, clock, number, slug, whole

Phase = dict[str, str]
"""By the headings of the CSV."""

_HEADING = r'"?ISO date ?"?([,;]).*operation.*time ms \[last\].*'
_JSON = r'\{ ?"phase_type" ?:'
_GROUPED = re.compile(r"\d{1,3}(?:[,.' ]\d{3})+")
_BETWEEN_PHASES = ("SYNC", "DROPCACHE")
_SETTINGS = {
    "label": "label",
    "path type": "path_type",
    "paths": "paths",
    "hosts": "hosts",
    "threads": "threads",
    "dirs": "dirs",
    "files": "files",
    "file size": "file_size",
    "block size": "block_size",
    "direct IO": "direct_io",
    "random": "random_offsets",
    "IO depth": "io_depth",
    "version": "version",
    "command": "command",
}
_RATES = (("bandwidth", "MiB/s", "MiB/s"), ("iops", "IOPS", "op/s"), ("entry_rate", "entries/s", "op/s"))
_MIXED = "rwmix read "


def _read_csv(printout: Printout) -> Iterator[Draft]:
    heading, *lines = printout.text.split("\n")
    separator = printout.first(_HEADING) or ","
    keys = _cells(heading, separator)
    phases = []
    for at, line in enumerate(lines, 1):
        if re.match(rf'"?\d[^{separator}]*[-/.:][^{separator}]*{separator}', line):
            cells = _cells(line, separator)
            is_whole = len(cells) >= len(keys)
            phases.append((at, dict(zip(keys, cells, strict=False)) if is_whole else None))
    return _runs(printout, phases, [0])


def _cells(line: str, separator: str) -> list[str]:
    """Its numbers are whole, so any mark in one is a spreadsheet's."""
    cells = [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator))]
    return [
        re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else re.sub(r"^(\d+)[.,]0+$", r"\1", cell)
        for cell in cells
    ]


def _read_json(printout: Printout) -> Iterator[Draft]:
    lines = enumerate(printout.text.split("\n"))
    return _runs(printout, [(at, _as_row(line)) for at, line in lines if re.match(_JSON, line)], [])


def _as_row(line: str) -> Phase | None:
    try:
        phase = json.loads(line)
        settings = phase["config"] | {"label": phase.get("label", "")}
        row = {heading: settings.get(key, "") for heading, key in _SETTINGS.items()}
        row |= {"ISO date": phase.get("iso_start_date", ""), "operation": phase["phase_type"]}
        for which in ("first", "last"):
            done = phase[f"{which}_done"]
            row[f"time ms [{which}]"] = done["elapsed_time_ms"]
            row |= _figures(done, "", which) | _figures(done.get("rwmix_read", {}), _MIXED, which)
        for heading, key in (("IO", "IO"), ("Ent", "entries")):
            times = phase["last_done"].get("latency", {}).get(key, {})
            for prefix, part in (("", times), (_MIXED, times.get("rwmix_read", {}))):
                row |= {f"{prefix}{heading} lat us [{n}]": part.get(f"{n}_us", "") for n in ("avg", "max")}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return {key: str(value) for key, value in row.items()}


def _figures(done: Mapping[str, Any], prefix: str, which: str) -> dict[str, object]:
    figures = {"IOPS": done.get("iops"), "entries/s": done.get("entries/s"), "entries": done.get("entries")}
    figures |= {
        f"MiB{per}": float(done[f"bytes{per}"]) / 2**20 for per in ("", "/s") if f"bytes{per}" in done
    }
    return {f"{prefix}{heading} [{which}]": value for heading, value in figures.items()}


def _runs(
    printout: Printout, lines: Iterable[tuple[int, Phase | None]], heading: list[int]
) -> Iterator[Draft]:
    """A run ends where the settings change, or a phase comes again."""
    runs: list[dict[int, Phase | None]] = []
    for at, phase in lines:
        earlier = [each for each in runs[-1].values() if each] if runs else []
        if not runs or (phase and earlier and _begins_run(earlier, phase)):
            runs.append({})
        runs[-1][at] = phase
    for run in runs:
        draft = _draft([phase for phase in run.values() if phase])
        draft.lines = [*heading, *run]
        if not all(run.values()):
            draft.failure = "the line of a phase is cut short"
        yield draft
    if not runs:
        yield Draft(failure=printout.why_unfinished())


def _begins_run(earlier: list[Phase], phase: Phase) -> bool:
    done = {each.get("operation") for each in earlier} - set(_BETWEEN_PHASES)
    return phase.get("operation") in done or any(phase.get(key) != earlier[0].get(key) for key in _SETTINGS)


def _draft(phases: list[Phase]) -> Draft:
    first = phases[0] if phases else {}
    hosts, command = whole(first.get("hosts")), first.get("command", "").replace('"', "")
    date = re.sub(r"\.\d+", "", first.get("ISO date", ""))
    draft = Draft(
        version=first.get("version") or None,
        began=clock(date, "%Y-%m-%dT%H:%M:%S%z") or clock(date.replace(" ", "T"), "%Y-%m-%dT%H:%M:%S"),
        nodes=hosts,
        ranks=hosts and hosts * (whole(first.get("threads")) or 1),
    )
    draft.note_directory(*reversed(re.sub(r"--\w+(?:file|log|csv)[= ]\S+", "", command).split()[1:]))
    sizes = {key: whole(first.get(f"{key} size")) for key in ("file", "block")}
    draft.describe(
        label=first.get("label"),
        path_type=first.get("path type"),
        dirs=whole(first.get("dirs")),
        files=whole(first.get("files")),
        direct=first.get("direct IO") in ("1", "true"),
        random=first.get("random") in ("1", "true"),
        depth=whole(first.get("IO depth")),
        time_limit=next(iter(re.findall(r"--timelimit[= ](\d+)", command)), None),
        **{f"{key}_size": size and size_name(size) for key, size in sizes.items()},
    )
    for phase in phases:
        _add_phase(draft, phase)
        draft.doubt = draft.doubt or _contradiction(phase) or _stopped_early(phase, command)
    return draft


def _add_phase(draft: Draft, phase: Phase) -> None:
    """A plain name is the figure when the last thread was done, as an application would see it."""
    name = slug(phase.get("operation", ""))
    is_mixed = any(number(phase.get(f"{_MIXED}{key} [last]")) for _, key, _ in _RATES)
    for prefix, lead in ((f"{name}_write", ""), (f"{name}_read", _MIXED)) if is_mixed else ((name, ""),):
        for figure, key, unit in _RATES:
            # Under 1 MiB/s, the CSV says 0.
            for label, which in ((figure, "last"), (f"first_done_{figure}", "first")):
                draft.add(f"{prefix}_{label}", number(phase.get(f"{lead}{key} [{which}]")) or None, unit)
        for label, key in (("lat", "IO"), ("entry_lat", "Ent")):
            for figure, which in (("mean", "avg"), ("max", "max")):
                draft.add(f"{prefix}_{label}_{figure}", phase.get(f"{lead}{key} lat us [{which}]"), "us")
    draft.add(f"{name}_time", number(phase.get("time ms [last]")) or None, "ms")


def _contradiction(phase: Phase) -> str | None:
    keys = ("time ms [last]", "MiB [last]", "MiB/s [last]", "IO lat us [avg]", "IO lat us [max]")
    milliseconds, moved, rate, mean, most = (number(phase.get(key)) or 0 for key in keys)
    name, seconds = phase.get("operation"), milliseconds / 1000
    if min(milliseconds, moved, rate) > 50 and not math.isclose(moved / seconds, rate, rel_tol=0.1):
        return f"{name} gives {rate:g} MiB/s for {moved:g} MiB in {seconds:g} s"
    if mean > most + 1 or (seconds and most / 1e6 > 1.1 * seconds + 0.01):
        return f"{name} gives latencies of {mean:g} us on average and {most:g} us at most in {seconds:g} s"
    return None


def _stopped_early(phase: Phase, command: str) -> str | None:
    """After Ctrl-C, the phase is written as if it were whole."""
    name, done = phase.get("operation"), number(phase.get("entries [last]"))
    if name not in ("WRITE", "READ", "STAT", "RMFILES") or not (done and command):
        return None
    if re.search("--(?:timelimit|treefile|treescan|s3)", command) or phase.get("path type") != "dir":
        return None
    planned = math.prod(whole(phase.get(key)) or 1 for key in ("hosts", "threads", "dirs", "files"))
    return f"{name} ended after {done:,.0f} of {planned:,} files" if done < planned else None


def _identify(run: Run) -> tuple[Hashable, tuple[int, str]]:
    """From version 3.1 on, it writes both formats unasked."""
    times = frozenset(metric for metric in run.metrics if metric.name.endswith("_time"))
    return (run.subject, run.time, times), (len(run.metrics), run.source or "")


CSV_READER = Reader("elbencho", _read_csv, begin=_HEADING, end=r"\S", identify=_identify)
JSON_READER = Reader("elbencho", _read_json, begin=None, end=r"\S", sign=_JSON)

"""fio's report as JSON, from version 2.1 on. With --status-interval, one run is reported many times."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from longpole._inputs.formats import fio
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout

_SECONDS_PER = {"_ns": 1e-9, "": 1e-6}


def _read(printout: Printout) -> Iterator[Draft]:
    version = printout.first(r'.*?"fio version" ?: ?"(?:fio[- ])?([^"]*)"')
    # fio's notes and errors can land between the lines of the report.
    text = "\n".join(line for line in printout.text.split("\n") if not line[:1].isalpha())
    text = re.sub(r": -?(?:nan|inf)\b", ": NaN", text)
    draft = Draft(version=version)
    try:
        report, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        _add_report(draft, report)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        is_whole = text.count("{") == text.count("}")
        draft.failure = "the JSON is not as fio writes it" if is_whole else printout.why_unfinished("fio: .*")
    yield draft


def _add_report(draft: Draft, report: dict[str, Any]) -> None:
    """A client's report has every server's jobs, and then their sum."""
    entries = report.get("jobs") or report.get("client_stats") or []
    entries = [entry for entry in entries if entry["jobname"] != "All clients"]
    jobs = [
        fio.Job(
            str(entry["jobname"]),
            report.get("global options", {}) | entry.get("job options", {}),
            entry["error"],
            {name: _flow(entry[name]) for name in fio.DIRECTIONS if entry.get(name, {}).get("io_bytes")},
        )
        for entry in entries
    ]
    fio.add_jobs(draft, jobs)
    draft.hosts = [str(entry["hostname"]) for entry in entries if "hostname" in entry]
    if jobs:
        draft.note_directory(jobs[0].options.get("directory"), jobs[0].options.get("filename"))
    if starts := [entry["job_start"] for entry in entries if entry.get("job_start")]:
        draft.began = datetime.fromtimestamp(min(starts) / 1000, timezone.utc)
        draft.fingerprint = f"{starts} {[job.name for job in jobs]}"
    elif "timestamp" in report:
        elapsed = max((entry.get("elapsed", 0) for entry in entries), default=0)
        draft.began = datetime.fromtimestamp(report["timestamp"] - elapsed, timezone.utc)
        parts = [entry.get(name, {}) for entry in entries for name in fio.DIRECTIONS]
        moved, busy = (sum(part.get(key, 0) for part in parts) for key in ("io_bytes", "runtime"))
        draft.progress = (moved, busy)


def _flow(stats: dict[str, Any]) -> fio.Flow:
    """fio 2 gives latencies in microseconds."""
    bandwidth = float(stats.get("bw_bytes") or stats["bw"] * 1024)
    flow = fio.Flow(bandwidth, float(stats["iops"]), stats.get("runtime", 0) / 1000)
    for kind in ("clat", "lat"):
        for ending, seconds in _SECONDS_PER.items():
            if found := stats.get(kind + ending):
                values = {"mean": found["mean"], "max": found["max"]} | {
                    fio.PERCENTILES[float(level)]: value
                    for level, value in found.get("percentile", {}).items()
                    if float(level) in fio.PERCENTILES
                }
                flow.latencies |= {f"{kind}_{name}": value * seconds for name, value in values.items()}
    return flow


READER = Reader("fio", _read, begin=r'\{\s*"fio version"', end=r"\}", sign=r'.*"fio version" ?:')

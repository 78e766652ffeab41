"""fio's report as JSON, from version 2.1 on. With --status-interval, one run is reported many times."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from longpole._base.wording import counted
from longpole._inputs.formats import fio
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout

NOT_FIO = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

# What a client's servers say, and a signal, come before the report.
_BEGIN = rf'(?:(?:<[^>\n]*>.*|{fio.SIGNAL})\n+)*\{{\s*"fio version"'
_SECONDS_PER = {"_ns": 1e-9, "": 1e-6}


def _read(printout: Printout) -> Iterator[Draft]:
    draft = Draft(version=printout.first(r'.*?"fio version" ?: ?"(?:fio[- ])?([^"]*)"'))
    try:
        _add_report(draft, printout, report_in(printout.text))
    except NOT_FIO:
        is_whole = printout.text.count("{") == printout.text.count("}")
        draft.failure = "the JSON is not as fio writes it" if is_whole else printout.why_unfinished("fio: .*")
    yield draft


def last_reports(text: str) -> list[Printout]:
    """One for each run."""
    whole = Printout("\n".join(line.strip() for line in text.split("\n")))
    kept: list[tuple[Draft, Printout]] = []
    for printout in whole.sections(_BEGIN) or [whole]:
        (draft,) = _read(printout)
        if kept and (
            draft.continues(kept[-1][0]) or (draft.fingerprint or object()) == kept[-1][0].fingerprint
        ):
            kept.pop()
        kept.append((draft, printout))
    return [printout for _, printout in kept]


def report_in(text: str) -> dict[str, Any]:
    """The first one. fio's notes and errors can land between its lines."""
    text = "\n".join(line for line in text.split("\n") if not (line[:1].isalpha() or line[:1] == "<"))
    text = re.sub(r": -?(?:nan|inf)\b", ": NaN", text)
    report: dict[str, Any] = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return report


def jobs_in(report: dict[str, Any], printout: Printout) -> list[tuple[fio.JobReport, dict[str, Any]]]:
    """Each job with its entry. A client's report has every server's jobs, and then their sum."""
    entries = report.get("jobs") or report.get("client_stats") or []
    announced, shared = fio.announced_options(printout), report.get("global options", {})
    shared = shared[0] if isinstance(shared, list) else shared
    jobs = []
    # With several priorities in one group, fio 3.33 adds an entry of no job.
    for entry in (entry for entry in entries if entry.get("groupid") != 2**32 - 1):
        name, group = str(entry["jobname"]), entry.get("groupid", 0)
        flows = {key: _flow(entry[key]) for key in fio.DIRECTIONS if entry.get(key, {}).get("io_bytes")}
        if (syncs := _latencies(entry.get(fio.SYNC, {}))).get("lat_max"):
            flows[fio.SYNC] = fio.Flow(latencies=syncs)
        own = entry.get("job options", {})
        if "hostname" in entry:
            own = _checked(shared, own, announced.get((name, group)), flows)
        client = f"{entry['hostname']}:{entry.get('port')}" if "hostname" in entry else ""
        jobs.append((fio.JobReport(name, group, shared | own, entry["error"], flows, client), entry))
    names = [job.name for job, _ in jobs]
    jobs = [(job, entry) for job, entry in jobs if job.name != fio.ALL_CLIENTS]
    if "client_stats" in report and names[-1:] != [fio.ALL_CLIENTS]:
        last = set(map(id, fio.last_reports(job for job, _ in jobs)))
        return [(job, entry) for job, entry in jobs if id(job) in last]
    return jobs


def _checked(
    shared: dict[str, str], own: dict[str, str], announced: dict[str, str] | None, flows: dict[str, fio.Flow]
) -> dict[str, str]:
    """After a job with numjobs and group_reporting, a client gives each job another's options, or none."""
    options, directions = shared | own, [name for name in flows if name != fio.SYNC]
    said = options.get("rw") or options.get("readwrite") or "read"
    if announced and said.partition(":")[0].replace("readwrite", "rw") != announced.get("rw"):
        return {"numjobs": shared.get("numjobs", "")} | announced
    if not own and directions and said == "read" and directions != ["read"]:
        return {"numjobs": shared.get("numjobs", ""), "rw": "rw" if directions[1:] else directions[0]}
    return own


def _add_report(draft: Draft, printout: Printout, report: dict[str, Any]) -> None:
    found = jobs_in(report, printout)
    jobs, entries = [job for job, _ in found], [entry for _, entry in found]
    fio.add_jobs(draft, printout, jobs)
    clients = len({job.client for job in jobs})
    draft.nodes = clients if clients > 1 else None
    if clients < (started := len(printout.all(r"(<[^>\n]*>) Starting \d"))):
        draft.failure = f"only {clients} of {started} clients reported"
    if errors := sum(entry.get("total_err", 0) for entry in entries):
        draft.doubt = f"fio went on after {counted(errors, 'failed request')}"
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
    """Before it had io_kbytes, fio gave KiB as io_bytes."""
    bandwidth = float(stats.get("bw_bytes") or stats["bw"] * 1024)
    moved = stats["io_bytes"] * (1 if "io_kbytes" in stats else 1024)
    return fio.Flow(bandwidth, float(stats["iops"]), stats.get("runtime", 0) / 1000, _latencies(stats), moved)


def _latencies(stats: dict[str, Any]) -> dict[str, float]:
    """fio 2 gives them in microseconds."""
    latencies: dict[str, float] = {}
    for kind in ("clat", "lat"):
        for ending, seconds in _SECONDS_PER.items():
            if found := stats.get(kind + ending):
                latencies |= {f"{kind}_{name}": found[name] * seconds for name in ("mean", "max")}
                levels = {float(key): value * seconds for key, value in found.get("percentile", {}).items()}
                latencies |= fio.percentiles(kind, {key: value for key, value in levels.items() if key})
    return latencies


READER = Reader("fio", _read, begin=_BEGIN, end=r"\}", sign=r'.*"fio version" ?:')

"""fio's normal report, from version 2 on."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from longpole._base.units import SECONDS_PER
from longpole._inputs.formats import fio
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, clock, quote

_CLIENT = r"hostname=([^,\n]*), be=.*"
# A client's servers announce themselves in any order. A run of its own has its version after the jobs.
_OPENING = f"{_CLIENT}|{fio.ANNOUNCEMENT}"
_HEADER = rf"(?:{_OPENING})\n(?:(?:{_OPENING}|\.\.\.|Starting \d.*|<[^>\n]*>.*)\n)*"
_RESULT = r"(?:<[^>\n]*> )?(.+): \(groupid=(\d+), jobs=(\d+)\): err= ?(\d+)(?:.*?(pid=\d+))?"
_REPORT_END = "Run status group 0"
_AMOUNT = r"(\d+(?:\.\d+)?) ?([kKMGTP]?)(i?)(bit)?"
_RUNTIME = r"(?:runt= ?|B/)(\d{1,12})msec"


def _read(printout: Printout) -> Iterator[Draft]:
    if _is_another_format(printout):
        return
    draft = Draft(version=printout.first(r"(?:hostname=.* fio=)?fio[- ](\d[^,\s]*)(?:, flags.*)?$"))
    draft.hosts = hosts = printout.all(_CLIENT)
    clients = max(len(hosts), len(printout.all(r"(<[^>\n]*>) Starting \d")), 1)
    draft.nodes = clients if clients > 1 else None
    announced, results = fio.announced_options(printout), _last_results(printout, clients)
    clones = Counter[tuple[str, int]]()
    for result, _ in results:
        clones[result[1], int(result[2])] += int(result[3])
    jobs = []
    for result, section in results:
        key = result[1], int(result[2])
        options = announced.get(key, {}) | {"numjobs": str(-(-clones[key] // clients))}
        jobs.append(fio.JobReport(*key, options, int(result[4]), _flows(section)))
    fio.add_jobs(
        draft, printout, jobs or [fio.JobReport(*key, options, 0, {}) for key, options in announced.items()]
    )
    if results and (ended := clock(results[0][1].first(r".*: pid=\d+: (.*)"))):
        draft.began = ended - timedelta(seconds=round(max(job.progress[1] for job in jobs)))
    if not draft.metrics:
        draft.failure = printout.why_unfinished(r"(?:<[^>\n]*> )?fio: .*(?:err|fail).*")
    elif (reports := len(printout.all(f"({_REPORT_END})"))) < clients:
        draft.failure = f"only {reports} of {clients} clients reported"
    elif errors := printout.match(r"errors : total=[1-9].*"):
        draft.doubt = quote(errors[0])
    yield draft


def _is_another_format(printout: Printout) -> bool:
    """The header also stands above JSON, which has more digits, and above a client's terse lines."""
    result, report = printout.match(_RESULT), printout.match(r'.*"fio version"')
    if report and (not result or report.start() < result.start() or printout.match('"client_stats"')):
        return True
    return not result and bool(printout.match(r"\d;fio-"))


def _last_results(printout: Printout, clients: int) -> list[tuple[re.Match[str], Printout]]:
    """With --status-interval, only the last report of each client is of the whole run."""
    reports = re.split(f"^{_REPORT_END}", printout.text, flags=re.MULTILINE)[:-1]
    sections = Printout("".join(reports[-1:] if clients == 1 else reports)).sections(_RESULT)
    results = [(found, part) for part in sections if (found := part.match(_RESULT))]
    results = [(found, part) for found, part in results if found[1] != fio.ALL_CLIENTS]
    if clients == 1 or len(reports) <= clients:
        return results
    return list({found.group(1, 2, 5): (found, part) for found, part in results}.values())


def _flows(section: Printout) -> dict[str, fio.Flow]:
    flows = {}
    for part in section.sections(f"(?:{'|'.join(fio.DIRECTIONS)}|fsync/fdatasync\\S*) ?:"):
        if part.text.startswith("fsync"):
            flows[fio.SYNC] = fio.Flow(latencies=_latencies(part))
        elif (flow := _flow(part)).bandwidth:
            flows[part.text.split()[0].rstrip(":")] = flow
    return flows


def _flow(part: Printout) -> fio.Flow:
    line = part.text.partition("\n")[0]
    # fio 2 writes bw=, and means KiB/s by KB/s.
    bandwidth = _amount(line, "bw", binary=True) or _amount(line, "BW")
    seconds = max(map(int, re.findall(_RUNTIME, line)), default=0) / 1000
    moved = _amount(line, "io", binary=True) or _amount(line.replace(")(", " io="), "io")
    return fio.Flow(bandwidth, _amount(line, "(?:iops|IOPS)"), seconds, _latencies(part), moved)


def _latencies(part: Printout) -> dict[str, float]:
    latencies = {}
    for found in part.matches(r"(c?lat|sync) \(([num]s)ec\): min=.*?(max=.*)"):
        kind = found[1].replace("sync", "lat")
        for name, key in (("mean", "avg"), ("max", "max")):
            latencies[f"{kind}_{name}"] = _amount(found[3], key) * SECONDS_PER[found[2]]
    for found in part.matches(r"(c?lat|sync) percentiles \(([num]s)ec\):((?:\n\|.*)+)"):
        levels = re.findall(r"(\d+\.\d+)th=\[ ?(\d+)\]", found[3])
        seconds = {float(level): float(value) * SECONDS_PER[found[2]] for level, value in levels}
        latencies |= fio.percentiles(found[1].replace("sync", "lat"), seconds)
    return latencies


def _amount(line: str, key: str, binary: bool = False) -> float:
    if not (found := re.search(rf"\b{key}= ?{_AMOUNT}", line)):
        return 0
    power = " KMGTP".index(found[2].upper() or " ")
    factor = (1024 if binary or found[3] else 1000) ** power / (8 if found[4] else 1)
    return float(f"{float(found[1]) * factor:.15g}")


READER = Reader("fio", _read, begin=_HEADER, end="(?:READ|WRITE|TRIM|MIXED): ", sign=_RESULT)

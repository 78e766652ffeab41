"""fio's normal report, from version 2 on."""

import re
from collections.abc import Iterator
from datetime import timedelta

from longpole._base.units import SECONDS_PER
from longpole._inputs.formats import fio
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, clock, quote

_PLAN = r"(.+): \(g=\d+\): (rw=.*)"
_RESULT = r"(.+): \(groupid=\d+, jobs=(\d+)\): err= ?(\d+)"
_AMOUNT = r"(\d+(?:\.\d+)?) ?([kKMGTP]?)(i?)(bit)?"
_RUNTIME = r"(?:runt= ?|B/)(\d{1,12})msec"


def _read(printout: Printout) -> Iterator[Draft]:
    if printout.match(r'.*"fio version"'):
        return  # both formats were asked for, and JSON has more digits
    draft = Draft(version=printout.first(r"fio[- ](\d\S*)$"))
    plans = {plan[1]: _options(plan[2]) for plan in printout.matches(_PLAN)}
    # With --status-interval, only the last report is of the whole run.
    reports = re.split(r"^Run status group 0", printout.text, flags=re.MULTILINE)
    final = Printout(reports[-2] if len(reports) > 1 else "")
    results = [(found, part) for part in final.sections(_RESULT) if (found := part.match(_RESULT))]
    jobs = []
    for result, section in results:
        clones = sum(int(other[2]) for other, _ in results if other[1] == result[1])
        options = plans.get(result[1], {}) | {"numjobs": str(clones)}
        parts = section.sections(f"({'|'.join(fio.DIRECTIONS)}) ?:")
        flows = {part.text.split()[0].rstrip(":"): flow for part in parts if (flow := _flow(part)).bandwidth}
        jobs.append(fio.Job(result[1], options, int(result[3]), flows))
    fio.add_jobs(draft, jobs or [fio.Job(name, options, 0, {}) for name, options in plans.items()])
    if ended := clock(final.first(r".*: pid=\d+: (.*)")):
        milliseconds = re.findall(_RUNTIME, final.text)
        draft.began = ended - timedelta(seconds=round(max(map(int, milliseconds), default=0) / 1000))
    if not draft.metrics:
        draft.failure = printout.why_unfinished(r"fio: .*(?:err|fail).*")
    elif signal := printout.match(r"fio: terminating on signal.*"):
        draft.doubt = quote(signal[0])
    yield draft


def _options(plan: str) -> dict[str, str]:
    options = dict(re.findall(r"(rw|ioengine|iodepth)=([^,\s]+)", plan))
    if sizes := re.search(r"bs=(?:\(R\) )?([\d.]+\w*)-([\d.]+\w*)", plan):
        options["bs"] = sizes[1] if sizes[1] == sizes[2] else f"{sizes[1]}-{sizes[2]}"
    return options


def _flow(part: Printout) -> fio.Flow:
    line = part.text.partition("\n")[0]
    # fio 2 writes bw=, and means KiB/s by KB/s.
    bandwidth = _amount(line, "bw", binary=True) or _amount(line, "BW")
    seconds = max(map(int, re.findall(_RUNTIME, line)), default=0) / 1000
    flow = fio.Flow(bandwidth, _amount(line, "(?:iops|IOPS)"), seconds)
    part = Printout(re.split(r"^(?:fsync|cpu)", part.text, flags=re.MULTILINE)[0])
    for found in part.matches(r"(c?lat) \(([num]s)ec\): min=.*?(max=.*)"):
        for name, key in (("mean", "avg"), ("max", "max")):
            flow.latencies[f"{found[1]}_{name}"] = _amount(found[3], key) * SECONDS_PER[found[2]]
    for found in part.matches(r"(c?lat) percentiles \(([num]s)ec\):((?:\n\|.*)+)"):
        for level, value in re.findall(r"(\d+\.\d+)th=\[ ?(\d+)\]", found[3]):
            if label := fio.PERCENTILES.get(float(level)):
                flow.latencies[f"{found[1]}_{label}"] = int(value) * SECONDS_PER[found[2]]
    return flow


def _amount(line: str, key: str, binary: bool = False) -> float:
    if not (found := re.search(rf"\b{key}= ?{_AMOUNT}", line)):
        return 0
    power = " KMGTP".index(found[2].upper() or " ")
    factor = (1024 if binary or found[3] else 1000) ** power / (8 if found[4] else 1)
    return float(f"{float(found[1]) * factor:.15g}")


READER = Reader(
    "fio",
    _read,
    begin=rf"(?:{_PLAN}\n(?:\.\.\.\n)?)+",
    end="(?:READ|WRITE|TRIM|MIXED): ",
    sign=_RESULT,
)

"""What fio's formats have in common: jobs, and how they add up to a run."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from longpole._inputs.runs.command_line import one_spelling
from longpole._inputs.runs.draft import Draft
from longpole._inputs.runs.printout import Printout, quote, slug

DIRECTIONS = ("read", "write", "trim", "mixed")
SYNC = "sync"
"""Listed among the directions, with latencies alone."""
ALL_CLIENTS = "All clients"
"""fio's own sum, which also adds up groups that ran in turn."""
ANNOUNCEMENT = r"(?:<[^>\n]*> )?(.+): \(g=(\d+)\): (rw=.*)"
SIGNAL = r"(?:<[^>\n]*> )?fio: terminating on signal.*"

_USUAL_LEVELS = {1, 5, *range(10, 100, 10), 95, 99, 99.5, 99.9, 99.95, 99.99}
_KEPT_LEVELS = (50, 95, 99, 99.9)


@dataclass
class Flow:
    """One direction of one job, in bytes and seconds."""

    bandwidth: float = 0
    iops: float = 0
    seconds: float = 0
    latencies: dict[str, float] = field(default_factory=dict)
    """By the end of the metric's name, such as clat_mean."""
    moved: float = 0


@dataclass
class JobReport:
    name: str
    group: int
    options: Mapping[str, str]
    error: int
    flows: dict[str, Flow]
    client: str = ""

    @property
    def progress(self) -> tuple[float, float]:
        flows = self.flows.values()
        return sum(flow.moved for flow in flows), max((flow.seconds for flow in flows), default=0)


def announced_options(printout: Printout) -> dict[tuple[str, int], dict[str, str]]:
    """The options that fio announces for each job's name and group."""
    found = {}
    for line in printout.matches(ANNOUNCEMENT):
        options = dict(re.findall(r"(rw|ioengine|iodepth)=([^,\s]+)", line[3]))
        if sizes := re.search(r"bs=(?:\(R\) )?([\d.]+\w*)-([\d.]+\w*)", line[3]):
            options["bs"] = sizes[1] if sizes[1] == sizes[2] else f"{sizes[1]}-{sizes[2]}"
        found[line[1], int(line[2])] = options
    return found


def percentiles(kind: str, seconds: Mapping[float, float]) -> dict[str, float]:
    """Four of fio's usual list, and all of a list that the user chose."""
    levels = _KEPT_LEVELS if seconds.keys() == _USUAL_LEVELS else seconds
    return {f"{kind}_p{level:.10g}": seconds[level] for level in levels if level}


def goes_on(earlier: Sequence[float], later: Sequence[float], was_reported_before: bool) -> bool:
    """Whether bytes and seconds are of the same job again, under --status-interval.

    Jobs that are merely alike are given the same work or the same time. The last report may follow at once.
    """
    if was_reported_before:
        return later[0] >= earlier[0] and later[1] >= earlier[1]
    return later[0] > earlier[0] and later[1] > 1.05 * earlier[1]


def last_reports(jobs: Iterable[JobReport]) -> list[JobReport]:
    """Each job once, from servers that reported several times."""
    clones: dict[tuple[str, str, int], list[tuple[JobReport, bool]]] = {}
    for job in jobs:
        known = clones.setdefault((job.client, job.name, job.group), [])
        earlier = [each for each in known if each[0] == job] or [
            each for each in known if goes_on(each[0].progress, job.progress, each[1])
        ]
        if earlier:
            known.remove(min(earlier, key=lambda each: each[0].progress[1]))
        known.append((job, bool(earlier)))
    return [job for known in clones.values() for job, _ in known]


def add_jobs(draft: Draft, printout: Printout, jobs: Sequence[JobReport]) -> None:
    """Only jobs of one group ran together, so only they add up."""
    named = labelled(jobs)
    for label, clones in named.items():
        prefix = f"{label}_" if len(named) > 1 else ""
        # Old reports as JSON do not repeat the options.
        settings = _parameters(clones[0].options) if clones[0].options else {}
        if prefix and settings:
            settings = {label: ":".join(k if v is True else str(v) for k, v in settings.items() if v)}
        draft.describe(**(settings or {"job_names": "+".join(dict.fromkeys(job.name for job in jobs))}))
        for direction in (*DIRECTIONS, SYNC):
            flows = [job.flows[direction] for job in clones if direction in job.flows]
            if flows and direction != SYNC:
                _add_rates(draft, prefix + direction, flows)
            _add_latencies(draft, prefix + direction, flows)
    _add_totals(draft, jobs)
    if failed := next((job for job in jobs if job.error), None):
        draft.failure = f"job {failed.name} ended with error {failed.error}"
    signal = printout.match(SIGNAL)
    draft.doubt = quote(signal[0]) if signal else next(filter(None, map(_contradiction, jobs)), None)


def labelled(jobs: Sequence[JobReport]) -> dict[str, list[JobReport]]:
    """By name, and also by group where one name did the same thing in several."""
    slugs = {name: slug(name) for name in dict.fromkeys(job.name for job in jobs)}
    uses = Counter(slugs.values())
    done = {(job.name, direction, job.group) for job in jobs for direction in job.flows}
    repeated = {name for (name, _), count in Counter(each[:2] for each in done).items() if count > 1}
    named: dict[str, list[JobReport]] = {}
    for job in jobs:
        label = short if (short := slugs[job.name]) and uses[short] == 1 else job.name
        named.setdefault(f"{label}_group{job.group}" if job.name in repeated else label, []).append(job)
    return named


def _add_totals(draft: Draft, jobs: Sequence[JobReport]) -> None:
    groups = dict.fromkeys(job.group for job in jobs)
    for group in groups:
        for direction in DIRECTIONS:
            members = [job for job in jobs if job.group == group and direction in job.flows]
            waited = any(job.options.keys() & {"wait_for", "startdelay"} for job in members)
            if len({job.name for job in members}) > 1 and not waited:
                prefix = f"group{group}_total_" if len(groups) > 1 else "total_"
                _add_rates(draft, prefix + direction, [job.flows[direction] for job in members])


def _shares(flows: Sequence[Flow]) -> list[tuple[Flow, float]]:
    """As in fio's own summary, a rate is what all did, over the time of the slowest."""
    longest = max((flow.seconds for flow in flows), default=0)
    return [(flow, flow.seconds / longest if longest else 1.0) for flow in flows]


def bandwidth_of(flows: Sequence[Flow]) -> float:
    return sum(flow.bandwidth * share for flow, share in _shares(flows))


def _add_rates(draft: Draft, prefix: str, flows: Sequence[Flow]) -> None:
    draft.add(f"{prefix}_bandwidth", bandwidth_of(flows), "B/s")
    draft.add(f"{prefix}_iops", sum(flow.iops * share for flow, share in _shares(flows)), "op/s")


def _add_latencies(draft: Draft, prefix: str, flows: Sequence[Flow]) -> None:
    weights = [flow.iops * share or 1 for flow, share in _shares(flows)]
    for name in flows[0].latencies if flows else ():
        values = [flow.latencies.get(name, 0) for flow in flows]
        if name.endswith("_mean") and len(flows) > 1:
            seconds = sum(v * weight for v, weight in zip(values, weights, strict=True)) / (sum(weights) or 1)
        else:
            seconds = max(values)  # percentiles cannot be merged, so it is the worst job's
        draft.add(f"{prefix}_{name}", f"{seconds:.12g}" if seconds else None, "s")


def _contradiction(job: JobReport) -> str | None:
    """The margins allow for rounding, and for a request that began during ramp_time."""
    _, runtime = job.progress
    for direction, flow in job.flows.items():
        whose = f"job {job.name}'s {direction}"
        rate = flow.moved / flow.seconds if flow.seconds > 0.01 else 0
        if rate > 1e4 and not 0.8 < flow.bandwidth / rate < 1.25:
            return f"{whose} bandwidth is not its {flow.moved:,.0f} B over its {flow.seconds:g} s"
        for name, seconds in flow.latencies.items():
            kind, figure = name.split("_")
            if runtime and seconds > 2 * runtime + (0.002 if figure == "mean" else 1):
                return f"{whose} {name} of {seconds:.4g} s is longer than its run of {runtime:g} s"
            if 0 < (longest := flow.latencies.get(f"{kind}_max", 0)) < seconds / 2.01:
                return f"{whose} {name} of {seconds:.4g} s is above its maximum of {longest:.4g} s"
    return None


def _parameters(options: Mapping[str, str]) -> dict[str, object]:
    """fio reads 4KB as 4,096 bytes."""
    size = options.get("bs") or options.get("blocksize") or options.get("bsrange") or "4k"
    return {
        "rw": options.get("rw") or options.get("readwrite") or "read",
        "block_size": one_spelling(size.lower().removesuffix("b").removesuffix("i")),
        "engine": options.get("ioengine", "psync"),
        "depth": options.get("iodepth", "1"),
        "jobs": options.get("numjobs", "1"),
        "direct": options.get("direct", "0") != "0",
        "fsync": options.get("fsync", "0") != "0",
        "read_percent": options.get("rwmixread"),
    }

"""What fio's formats have in common: jobs, and how they add up to a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from longpole._inputs.runs.command_line import one_spelling
from longpole._inputs.runs.draft import Draft
from longpole._inputs.runs.printout import slug

DIRECTIONS = ("read", "write", "trim", "mixed")
PERCENTILES = {50.0: "p50", 95.0: "p95", 99.0: "p99", 99.9: "p99.9"}


@dataclass
class Flow:
    """One direction of one job, in bytes and seconds."""

    bandwidth: float
    iops: float
    seconds: float
    latencies: dict[str, float] = field(default_factory=dict)
    """By the end of the metric's name, such as clat_mean."""


@dataclass
class Job:
    name: str
    options: Mapping[str, str]
    error: int
    flows: dict[str, Flow]


def add_jobs(draft: Draft, jobs: Sequence[Job]) -> None:
    """Jobs of one name add up. If there are several names, each begins the names of its metrics."""
    names = list(dict.fromkeys(job.name for job in jobs))
    plain = [slug(name) for name in names]
    for name, short in zip(names, plain, strict=True):
        clones = [job for job in jobs if job.name == name]
        prefix = f"{short if short and plain.count(short) == 1 else name}_" if len(names) > 1 else ""
        # Old reports as JSON do not repeat the options.
        settings = _parameters(clones[0].options) if clones[0].options else {}
        if prefix and settings:
            settings = {prefix[:-1]: ":".join(k if v is True else str(v) for k, v in settings.items() if v)}
        draft.describe(**(settings or {"job_names": "+".join(names)}))
        for direction in DIRECTIONS:
            if flows := [job.flows[direction] for job in clones if direction in job.flows]:
                _add_flows(draft, prefix + direction, flows)
    if failed := next((job for job in jobs if job.error), None):
        draft.failure = f"job {failed.name} ended with error {failed.error}"


def _add_flows(draft: Draft, prefix: str, flows: Sequence[Flow]) -> None:
    """As in fio's own summary, a rate is what all did, over the time of the slowest."""
    longest = max(flow.seconds for flow in flows)
    shares = [(flow, flow.seconds / longest if longest else 1.0) for flow in flows]
    rates = [flow.iops * share for flow, share in shares]
    draft.add(f"{prefix}_bandwidth", sum(flow.bandwidth * share for flow, share in shares), "B/s")
    draft.add(f"{prefix}_iops", iops := sum(rates), "op/s")
    for name in flows[0].latencies:
        values = [flow.latencies.get(name, 0) for flow in flows]
        if name.endswith("_mean") and len(flows) > 1 and iops:
            seconds = sum(value * rate for value, rate in zip(values, rates, strict=True)) / iops
        else:
            seconds = max(values)  # percentiles cannot be merged, so it is the worst job's
        draft.add(f"{prefix}_{name}", f"{seconds:.12g}" if seconds else None, "s")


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

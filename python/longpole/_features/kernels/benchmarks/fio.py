"""fio: one process on each node writes a file, reads and verifies it, and then visits it at random."""

import json
import mmap
import re
from dataclasses import replace
from statistics import fmean

from longpole._base.runs import Metric, Run
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import count, size, takes
from longpole._inputs import parse_output

_PHASES = {
    "write": "--rw=write --bs=1m --end_fsync=1 --verify=crc32c --do_verify=0",
    "read": "--rw=read --bs=1m --verify=crc32c",
    "random_read": "--rw=randread --bs={block} --io_size={visited}",
    "random_write": "--rw=randwrite --bs={block} --io_size={visited} --end_fsync=1",
}
_WATCHED = {
    "write_write_bandwidth": "write_bandwidth",
    "read_read_bandwidth": "read_bandwidth",
    **{
        f"random_{op}_{op}_{figure}": f"random_{op}_{figure}"
        for op in ("read", "write")
        for figure in ("iops", "clat_mean", "clat_p50", "clat_p99")
    },
}
# Each node names its own file, and marks its lines, which the launcher may interleave with the others'.
_ON_EACH_NODE = """\
node=$(uname -n).$$
report=$("$0" --filename="data.$node" "$@")
status=$?
printf '%s\\n' "$report" | sed "s/^/@$node /"
exit $status"""


class Fio(Benchmark):
    name = "fio"
    summary = "fio: sequential bandwidth, and the latency of small random requests"
    source = "Debian's package is fio."
    storage = True
    executables = ("fio",)
    parameters = takes(size=size("1GiB", quick="8MiB"), requests=count(10_000, quick=200))

    def ranks_for(self, nodes: int, offered: int) -> int:
        return nodes

    def recipe(self, case: Case) -> Recipe:
        length = max(case.number("size"), 2**20)
        common = f"--output-format=json --ioengine=psync --size={length} --direct={case.direct:d}"
        block = mmap.PAGESIZE if case.direct else 4096  # Before 2.16, Lustre takes only whole pages direct.
        phases = " ".join(f"--name={name} --stonewall {options}" for name, options in _PHASES.items())
        options = f"{common} --verify_state_save=0 {phases}".format(
            block=block, visited=case.number("requests") * block
        )
        command = ["/bin/sh", "-c", _ON_EACH_NODE.replace("\n", "; "), case.program, *options.split()]
        return Recipe(command, disk_bytes=case.nodes * length)

    def tidy(self, stdout: str) -> str:
        nodes: dict[str, list[str]] = {}
        for line in stdout.splitlines(keepends=True):
            mark = re.match(r"@\S+ ", line)
            nodes.setdefault(mark[0] if mark else "", []).append(line[mark.end() if mark else 0 :])
        return "".join(line for _, lines in sorted(nodes.items()) for line in lines)

    def parse(self, case: Case, output: str) -> Run | None:
        runs = [run for report in _reports(output) for run in parse_output(report, self.name)]
        if not runs or any(run.status != "ok" for run in runs):
            return next((run for run in runs if run.status != "ok"), None)
        alike: dict[str, list[Metric]] = {}
        for metric in (metric for run in runs for metric in run.metrics if metric.name in _WATCHED):
            alike.setdefault(metric.name, []).append(metric)
        return replace(runs[0], metrics=tuple(map(_over_nodes, alike.values())))

    def flaw(self, case: Case, output: str) -> str | None:
        phases = [phase for report in _reports(output) for phase in json.loads(report)["jobs"]]
        if len(phases) != case.nodes * len(_PHASES):
            return f"fio reported {len(phases)} phases, and not {case.nodes * len(_PHASES)}."
        for phase in phases:
            if phase["error"] or not phase["read"]["io_bytes"] + phase["write"]["io_bytes"]:
                return f"fio's phase {phase['jobname']} did not succeed."
        return None


def _reports(output: str) -> list[str]:
    return re.findall(r"^\{$.*?^\}$", output, re.MULTILINE | re.DOTALL)


def _over_nodes(metrics: list[Metric]) -> Metric:
    """Rates add up. A percentile is that of the slowest node."""
    first, values = replace(metrics[0], name=_WATCHED[metrics[0].name]), [metric.value for metric in metrics]
    if first.unit != "s":
        return replace(first, value=sum(values))
    return replace(first, value=fmean(values) if first.name.endswith("mean") else max(values))

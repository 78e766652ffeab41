"""Public Darshan logs, beside Drishti, which must be on the PATH.

It takes the logs of the darshan package, and those below the folder that DARSHAN_LOGS names.
"""

import compileall
import csv
import os
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import darshan
import longpole
from longpole._features.diagnose.result import LEAST_SHARE, Diagnosis
from longpole._inputs.darshan.counters import META, READ, WRITE
from longpole._inputs.traces.opening import load_counters

from benchmarks.timing import LONGPOLE, Row, command_seconds, ratio

_SCATTERED = (
    "independent_io",
    "strided_requests",
    "random_requests",
    "small_files",
    "small_collective_buffers",
)
_READS = ("small_reads", "repeated_reads", "data_sieving", *_SCATTERED)
_WRITES = ("small_writes", "repeated_writes", "needless_syncs", *_SCATTERED)
_UNEVEN = ("imbalance", "one_rank_io", "layout", "slow_target", "stragglers", "slow_ranks", "few_aggregators")

# Drishti's serious findings: their codes, the findings of ours that answer them, and the times they concern.
SERIOUS = {
    "small reads": ("P05 P15", _READS, [READ]),
    "small writes": ("P06 P16", _WRITES, [WRITE]),
    "misaligned in the file": ("P08", ("misaligned_requests", *_READS, *_WRITES), [READ, WRITE]),
    "misaligned in memory": ("P07", ("misaligned_memory",), [READ, WRITE]),
    "random requests": ("P11 P13", (*_SCATTERED, "repeated_reads", "repeated_writes"), [READ, WRITE]),
    "stdio": ("S01", ("small_reads", "small_writes"), [READ, WRITE]),
    "long metadata": ("P17", ("reopening", "small_files", "shared_opens", "slow_metadata"), [META]),
    "imbalance": ("P18 P19 P21 P22", _UNEVEN, [READ, WRITE, META]),
    "no collective calls": ("M02 M03", ("independent_io",), [READ, WRITE]),
}


def drishti(log: Path) -> set[str] | None:
    """The codes that it reports, or None if it fails."""
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "job.darshan")).symlink_to(log)
        subprocess.run(["drishti", "--csv", link], cwd=folder, capture_output=True)
        tables = [list(csv.reader(path.read_text().splitlines())) for path in Path(folder).glob("*.csv")]
    return {code for code, found in zip(*tables[0], strict=True) if found == "True"} if tables else None


def outcome(rule: str, result: Diagnosis) -> str:
    _, answers, parts = SERIOUS[rule]
    if any(finding.code in answers for finding in result.findings):
        return "matched"
    log = load_counters(result.trace)
    assert log
    seconds = log.seconds_by_rank(log.seconds[parts].sum(axis=0))
    most = seconds.max() - seconds.mean() * (rule == "imbalance")
    if most < LEAST_SHARE * result.seconds:
        return "take under 2%"
    if any(finding.code in answers for finding in result.minor):
        return "would save under 2%"
    return "warned of" if any(one.code in answers for one in result.warnings) else "neither"


def run() -> Iterator[Row]:
    folders = [Path(darshan.__file__).parent, *map(Path, filter(None, [os.environ.get("DARSHAN_LOGS")]))]
    logs = sorted(
        {path.name: path.resolve() for each in folders for path in each.rglob("*.darshan")}.values()
    )
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    ours, read_by_both = Counter[str](), []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        theirs = list(pool.map(drishti, logs))
    for log, codes in zip(logs, theirs, strict=True):
        result = longpole.diagnose(log)
        longpole.show(log)
        ours.update(finding.code for finding in result.findings)
        if codes is not None:
            read_by_both.append(log)
        for rule in (rule for rule, (own, *_) in SERIOUS.items() if set(own.split()) & (codes or set())):
            outcomes[rule][found := outcome(rule, result)] += 1
            if found == "neither":
                yield f"{rule} in {log.name}", f"a job of {result.seconds:.3g} s", ""
    yield "logs that diagnose and show answer", f"{len(logs)}; Drishti {len(read_by_both)}", "all"
    for rule, counts in outcomes.items():
        found = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        yield f"Drishti finds {rule} in {counts.total()}", found, "matched, or under 2%"
    yield "our findings", ", ".join(f"{code} {count}" for code, count in ours.most_common()), ""
    yield from speeds(read_by_both)


def speeds(logs: list[Path]) -> Iterator[Row]:
    """On the three largest."""
    compileall.compile_dir(Path(longpole.__file__).parent, quiet=1)  # as pip has done for Drishti
    for log in sorted(logs, key=lambda log: -log.stat().st_size)[:3]:
        times = command_seconds(["drishti", log]), command_seconds([LONGPOLE, "diagnose", log])
        yield f"speed over Drishti's on {log.name}", ratio(*times), "5×"


if __name__ == "__main__":
    for cells in run():
        print(f"| {' | '.join(cells)} |", flush=True)

"""How a Slurm job ended: from accounting, else from the controller while it remembers, else from the log."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from longpole._base.errors import LongpoleError
from longpole._base.units import format_value
from longpole._features.monitor.jobs.job import Job
from longpole._features.monitor.schedulers.interface import Outcome, Status
from longpole._features.monitor.schedulers.slurm_commands import CommandFailed, ask, rows

ENDINGS: dict[str, tuple[Outcome, str]] = {
    "COMPLETED": ("completed", "ended"),
    "FAILED": ("failed", "failed"),
    "OUT_OF_MEMORY": ("failed", "ran out of memory"),
    "TIMEOUT": ("timed_out", "reached its time limit"),
    "DEADLINE": ("timed_out", "reached its deadline"),
    "CANCELLED": ("cancelled", "was cancelled"),
    "NODE_FAIL": ("node_failed", "was ended by a node failure"),
    "BOOT_FAIL": ("node_failed", "was ended by a node that did not boot"),
    "PREEMPTED": ("preempted", "was preempted"),
}
_IN_LOG = {
    "DUE TO TIME LIMIT": "TIMEOUT",
    "DUE TO NODE FAILURE": "NODE_FAIL",
    "DUE TO PREEMPTION": "PREEMPTED",
    "oom.kill event": "OUT_OF_MEMORY",
    r"\*\*\* JOB \d+ ON \S+ CANCELLED AT": "CANCELLED",
}
_ACCOUNTED = ("JobIDRaw", "State", "ExitCode", "Start", "End", "NodeList")
_SHOWN = ("JobState", "ExitCode", "StartTime", "EndTime", "NodeList")


@dataclass(frozen=True)
class SlurmReport:
    state: str
    """Accounting may add to the word, as in "CANCELLED by 1000"."""
    exit_code: str = ""
    start: str = ""
    end: str = ""
    nodes: str = ""


def accounted(numbers: Sequence[str]) -> dict[str, SlurmReport]:
    """Empty where there is no accounting, or it is down. It lags, and so may not know of an end."""
    with suppress(LongpoleError):
        jobs, fields = ",".join(numbers), ",".join(_ACCOUNTED)
        found = rows("sacct", "--noheader", "-P", "--allocations", f"--jobs={jobs}", f"--format={fields}")
        return {row[0]: SlurmReport(*row[1:]) for row in found if row[1].partition(" ")[0] in ENDINGS}
    return {}


def remembered(number: str) -> SlurmReport | None:
    try:
        text = ask("scontrol", "show", "job", number)
    except CommandFailed:
        return None
    values = (re.search(rf"\s{name}=(\S*)", text) for name in _SHOWN)
    report = SlurmReport(*(found[1] if found else "" for found in values))
    return report if report.state in ENDINGS else None


def logged(log: str) -> SlurmReport | None:
    return next((SlurmReport(state) for words, state in _IN_LOG.items() if re.search(words, log)), None)


def status_of(job: Job, number: str, report: SlurmReport | None) -> Status:
    if report is None:
        return Status("lost", number, f"Slurm no longer knows job {number}, and its log names no cause.")
    word, _, by = report.state.partition(" by ")
    outcome, verb = ENDINGS[word]
    code, _, signal = report.exit_code.partition(":")
    details = {
        "TIMEOUT": f" of {format_value(job.spec.time_limit, 's')}",
        "CANCELLED": by and f" by user {by}",
        "FAILED": f" on signal {signal}" if signal.strip("0") else f" with exit code {code}",
    }
    reason = f"Slurm job {number} {verb}{details.get(word, '')} ({word})."
    start, end = _moment(report.start), _moment(report.end)
    seconds = end - start if start and end else None
    return Status(outcome, number, reason, start, seconds, _host_names(report.nodes))


def _moment(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None


def _host_names(nodes: str) -> tuple[str, ...]:
    if nodes in ("", "None assigned", "(null)"):
        return ()
    if "[" in nodes:
        with suppress(LongpoleError):
            return tuple(ask("scontrol", "show", "hostnames", nodes).split())
        return (nodes,)
    return tuple(nodes.split(","))

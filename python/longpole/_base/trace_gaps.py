"""What a trace lacks, in words."""

import shlex
from collections.abc import Sequence

import msgspec

from longpole._base.results import Caveat
from longpole._base.units import format_size

_NAMED = 5
_STRACE = "To see it, give longpole the file calls.txt from: strace -f -ttt -T -o calls.txt {command}"

_WORDS: dict[str, tuple[str, str | None]] = {
    "untraced_programs": (
        "the trace is partial: it has none of the I/O of {}.",
        "A program cannot be traced if it is statically linked, setuid, or built for another C library. "
        + _STRACE,
    ),
    "missing_ranks": (
        "the trace is partial: it has nothing of {}.",
        "Check that each host has the folder of --spool with room in it, sees this installation, and can "
        "connect to this host; that the launcher comes after `--` and passes on the environment; and that "
        "the program is dynamically linked.",
    ),
    "lost_hosts": (
        "the trace is partial: the records on {} could not be fetched.",
        "Every host has kept its records, in a folder named longpole-trace-* in its spool. Copy those beside "
        "the one on the host where trace ran, and give that one to longpole trace --finish.",
    ),
    "lost_records": (
        "the trace is partial: on {} records were lost, most likely because the spool was full.",
        "Name a folder with more room: --spool DIR. A limit on the size or number of files can also do this.",
    ),
    "mapped_files": (
        "the trace is partial: it lacks whatever went through memory mappings of {}.",
        "To see it, run: longpole trace --out job.trace -- {command}",
    ),
    "lost_faults": (
        "the trace is partial: it lacks some page faults of {} on mapped files.",
        "They wait in locked memory. Raise ulimit -l, and trace it again.",
    ),
    "kernel_queues": (
        "the trace is partial: it lacks I/O that {} did through io_uring or libaio.",
        "Have the program use libaio or liburing, or plain reads and writes, and run: "
        "longpole trace --out job.trace -- {command}",
    ),
    "unseen_transfers": (
        "the trace is partial: it lacks any I/O that {} did without going through the C library.",
        _STRACE,
    ),
    "unnamed_files": (
        "the trace is partial: {} used files whose names could not be found.",
        "Tracing needs /proc.",
    ),
    "long_paths": (
        "the trace is partial: {} used files whose full paths are too long for the kernel to report.",
        "Paths must be under 4,095 bytes.",
    ),
    "unknown_ending": (
        "the trace may be partial: longpole was killed before {} ended, so its exit code is unknown.",
        None,
    ),
    "streams_estimated": (
        "in {}, stdio could not be watched, so each stream counts as one transfer when it is closed.",
        "Another preloaded tool may have taken the same hooks.",
    ),
    "still_running": ("the trace may be partial: {} was still running when the command ended.", None),
    "remote_commands": (
        "the trace may be partial: {} ran something on another host, as a batch job or in a container.",
        "Run longpole trace there: in the job's script, or in the container.",
    ),
    "unknown_mpi": (
        "the MPI of {} is neither Open MPI nor a relative of MPICH, so its waits count as computation.",
        None,
    ),
    "one_sided_mpi": ("{} uses one-sided MPI, of whose dependencies the trace has only the fences.", None),
    "lost_watchdog": ("the watchdog stopped answering {}, which went on unthrottled.", None),
    "restless_nodes": (
        "while {} was held, another task neither blocked nor ended, so dependencies may be missing.",
        None,
    ),
    "period_unvalidated": ("only one call in {} was held, so dependencies may be missing.", None),
    "nodes_not_throttled": ("nothing was held in {}, so waits for that I/O are missing.", None),
    "other_worlds": ("{} spawns or connects to other MPI jobs, whose messages the trace lacks.", None),
}


class Amount(msgspec.Struct, frozen=True):
    bytes: int


class Gap(msgspec.Struct, frozen=True):
    code: str
    subjects: tuple[str, ...]
    amount: Amount | None = None


def gap_warnings(gaps: Sequence[Gap], command: Sequence[str] = ()) -> tuple[Caveat, ...]:
    """One warning for each. A later release may have written other codes."""
    warnings, has_lost_records = [], any(gap.code == "lost_records" for gap in gaps)
    for gap in gaps:
        message, advice = _WORDS.get(gap.code, ("the trace lacks something of {}.", None))
        if gap.code == "missing_ranks" and has_lost_records:
            advice = "Their records may be among those that were lost."
        message = message.format(_listed(gap.subjects)) + _size(gap)
        advice = advice and advice.format(command=shlex.join(command) or "COMMAND")
        warnings.append(Caveat(gap.code, message, advice))
    return tuple(warnings)


def _size(gap: Gap) -> str:
    if not (gap.amount and gap.amount.bytes):
        return ""
    size = format_size(gap.amount.bytes)
    return f" They hold {size}." if gap.code == "mapped_files" else f" The kernel counted {size} for it."


def _listed(subjects: Sequence[str]) -> str:
    shown = (subject if subject.isprintable() else repr(subject) for subject in subjects[:_NAMED])
    return (", ".join(shown) or "the program") + (" and others" if len(subjects) > _NAMED else "")

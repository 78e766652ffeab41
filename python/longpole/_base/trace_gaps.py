"""What a trace lacks, in words."""

from collections.abc import Iterable, Sequence

from longpole._base.results import Caveat

_NAMED = 5

_WORDS: dict[str, tuple[str, str | None]] = {
    "untraced_programs": (
        "the trace is partial: it has none of the I/O of {}.",
        "A program cannot be traced if it is statically linked, setuid, or built for another C library.",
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
    "mapped_files": ("the trace is partial: it lacks whatever went through memory mappings of {}.", None),
    "kernel_queues": ("the trace is partial: it lacks the I/O that {} did through io_uring or libaio.", None),
    "unseen_transfers": (
        "the trace may be partial: {} read or wrote without going through the C library.",
        None,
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


def gap_warnings(gaps: Iterable[tuple[str, Sequence[str]]]) -> tuple[Caveat, ...]:
    """One warning for each pair of a code and its subjects. A later release may have written other codes."""
    warnings, gaps = [], list(gaps)
    has_lost_records = any(code == "lost_records" for code, _ in gaps)
    for code, subjects in gaps:
        message, advice = _WORDS.get(code, ("the trace lacks something of {}.", None))
        if code == "missing_ranks" and has_lost_records:
            advice = "Their records may be among those that were lost."
        warnings.append(Caveat(code, message.format(_listed(subjects)), advice))
    return tuple(warnings)


def _listed(subjects: Sequence[str]) -> str:
    shown = (subject if subject.isprintable() else repr(subject) for subject in subjects[:_NAMED])
    return (", ".join(shown) or "the program") + (" and others" if len(subjects) > _NAMED else "")

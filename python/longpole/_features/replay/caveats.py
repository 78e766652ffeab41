"""What stands in a replay's way, and what the user should know about one that ran."""

from collections.abc import Iterator

from longpole._base.errors import InputError, LongpoleError
from longpole._base.results import Caveat
from longpole._base.units import format_size, format_value
from longpole._base.wording import counted
from longpole._worker.directory_jobs import Place
from longpole._worker.trace_jobs import Repetition, ReplayReport

_NOTABLE_SHARE = 0.05
_LATE_SHARE = 0.05
_LATE_SECONDS = 0.02
# A run that is late by this share, and by this many seconds, says nothing of the storage.
_USELESS_SHARE = 0.5
_USELESS_SECONDS = 0.1


def refuse_the_impossible(report: ReplayReport, place: Place) -> None:
    report.warnings.refuse_unusable()
    if place.free_bytes is not None and report.needs.disk_bytes > place.free_bytes:
        raise InputError(
            f"the replay needs {format_size(report.needs.disk_bytes)} in {place.path}, which has "
            f"{format_size(place.free_bytes)} free. Nothing was written."
        )
    if report.short_of_memory:
        host, needed, spare = report.short_of_memory
        raise InputError(
            f"the replay needs {format_size(needed)} of buffers on {host}, which has "
            f"{format_size(spare)} to spare. Spread it over more hosts with --launcher."
        )


def refuse_lateness(report: ReplayReport, mode: str) -> None:
    late = [run for run in report.runs if _is_late(run, mode, _USELESS_SHARE, _USELESS_SECONDS)]
    if late and 2 * len(late) >= len(report.runs):  # Then the median rests on one of them.
        delay, whole = (format_value(time, "s") for time in (late[0].lateness, late[0].activity.seconds))
        advice = " leave them free with --compute sleep," * report.spins
        raise LongpoleError(
            f"{delay} of the replay's {whole} was its own delay in running "
            f"{counted(report.needs.threads, 'thread')}, so there is no result. Use a quieter host, add "
            f"cores with --launcher,{advice} or simulate the job with longpole forecast."
        )


def _is_late(run: Repetition, mode: str, share: float, seconds: float) -> bool:
    return mode in ("causal", "think-limited") and run.lateness > max(share * run.activity.seconds, seconds)


def about_replay(report: ReplayReport, mode: str) -> Iterator[Caveat]:
    yield from report.warnings.caveats(report.original.seconds)
    traced, hosts = report.traced_hosts, report.needs.hosts
    if traced > hosts:
        message = f"the ranks of {traced:,} hosts share the links and caches of {counted(hosts, 'host')}."
        yield Caveat("fewer_hosts", message, "To keep them apart, start as many hosts with --launcher.")
    if 0 < traced < hosts:
        message = f"only {traced:,} of the {hosts:,} hosts take part, as the trace has no more."
        yield Caveat("idle_hosts", message)
    if report.runs:
        yield from _about_runs(report, mode)
    yield from report.ending.warnings()


def _about_runs(report: ReplayReport, mode: str) -> Iterator[Caveat]:
    if (run := max(report.runs, key=lambda run: run.refused)).first_refusal:
        yield Caveat(
            "calls_failed",
            f"{counted(run.refused, 'call')} that had worked in the trace failed here, such as "
            f"{run.first_refusal.call(name_host=True)}.",
        )
    if mended := max(run.mended for run in report.runs):
        yield Caveat(
            "missing_data",
            f"a file or its data was missing for {counted(mended, 'call')}, and was made on the spot.",
            "Something that the trace does not show had written it. The time includes making it.",
        )
    if any(run.went_without_direct for run in report.runs):
        yield Caveat(
            "no_direct_io",
            "this storage refused O_DIRECT, so each such transfer was written out and evicted instead.",
        )
    run = max(report.runs, key=lambda run: run.warm_names)
    if run.warm_names > _NOTABLE_SHARE * run.activity.seconds:
        yield Caveat(
            "warm_names",
            "the host that made the inputs kept their names in its cache. Looking them all up, one after "
            f"another, would take about {format_value(run.warm_names, 's')} more.",
            "A forecast counts that time: longpole probe DIR --for TRACE, and then longpole forecast.",
        )
    run = min(report.runs, key=lambda run: run.lateness)
    if _is_late(run, mode, _LATE_SHARE, _LATE_SECONDS):
        yield Caveat(
            "replayer_late",
            f"{format_value(run.lateness, 's')} of the time was the replayer's own delay.",
            "Use a quieter host, or more cores with --launcher.",
        )

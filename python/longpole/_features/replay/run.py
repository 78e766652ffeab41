"""A replay from start to end: launch, look at the directory, run, report."""

import errno
import os
import statistics
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import absolute
from longpole._base.folders import selection_of
from longpole._base.options import takes
from longpole._base.results import Caveat
from longpole._base.units import parse_time
from longpole._features.probe.layouts.of_jobs import DEFAULT, JobLayouts
from longpole._features.replay.caveats import about_replay, refuse_lateness, refuse_the_impossible
from longpole._features.replay.options import ReplayOptions
from longpole._features.replay.result import Replay
from longpole._inputs.traces.opening import trace_folder
from longpole._process.signals import catch_stop_signals
from longpole._worker.choice import choose_launcher
from longpole._worker.directory_jobs import Place, TakeSurvey
from longpole._worker.failure import JobRefused
from longpole._worker.session import WorkerSession
from longpole._worker.trace_jobs import Layout, ReplayReport, RunReplay

_SPINS = {None: None, "spin": True, "sleep": False}
_SILENCE_SECONDS = 60.0
_ADVICE = {
    errno.EDQUOT: "--dry-run says how much of your quota a replay needs.",
    errno.EMFILE: "Raise ulimit -n, or spread the replay with --launcher.",
    errno.EAGAIN: "Raise ulimit -u, or spread the replay with --launcher.",
}


@takes(ReplayOptions)
def replay(options: ReplayOptions) -> Replay:
    """Repeats the I/O of ``trace`` in a private directory under ``directory``, and removes that afterwards.

    ``progress`` is called with the share that is done.
    """
    trace, directory, timeout = options.trace, absolute(options.directory), parse_time(options.timeout)
    if timeout <= 0:
        raise InputError("--timeout must be more than 0.")
    absolute(trace)  # Refuses an empty path.
    selection = selection_of(options.only)
    layouts = JobLayouts.of(trace, selection, options)
    chosen, caveats = choose_launcher(options.launcher)
    # A launcher's first rank may be on another host, which has its own temporary files.
    with (
        trace_folder(trace, directory if chosen else None) as (folder, lacks),
        catch_stop_signals() as stop,
        WorkerSession(stop, timeout) as session,
    ):
        session.launch(chosen, _SILENCE_SECONDS)
        (place,) = session.run(TakeSurvey(directory, dry_run=options.dry_run)).places
        others: list[tuple[Layout, Path]] = []
        if layouts:
            directories, remarks = layouts.directories(
                layouts.uses, directory, place, session, options.dry_run
            )
            # To give a file its own layout costs a call to the metadata server, so most inherit theirs.
            directory, caveats = directories[layouts.of_most_files], [*caveats, *remarks]
            others = [
                (layout, own)
                for layout, own in directories.items()
                if own not in (directory, directories[DEFAULT])
            ]
        how = options.mode, _SPINS[options.compute], options.compute_scale, options.repeat, options.dry_run
        job = RunReplay(absolute(folder), selection, directory, *how, place.free_bytes, others)
        try:
            report = session.measure(job, [directory], progress=options.progress)
        except JobRefused as error:
            raise InputError(f"{error}.{' Rank 0 must see the trace.' * bool(chosen)}") from None

    refuse_the_impossible(report, place)
    if cause := session.cause(report.ending, _ADVICE):
        left = report.ending.left_behind
        aftermath = f"{left[0]} could not be removed." if left else "The replay's files are removed."
        is_interrupted = stop.name or report.ending.interrupted
        raise (KeyboardInterrupt if is_interrupted else LongpoleError)(f"{cause} {aftermath}")
    refuse_lateness(report, job.mode)
    caveats += [*(found.warning() for found in place.leftovers), *about_replay(report, job.mode)]
    return _result(os.fsdecode(trace), place, job, report, [*lacks, *caveats])


def _result(trace: str, place: Place, job: RunReplay, report: ReplayReport, caveats: list[Caveat]) -> Replay:
    runs = [run.activity for run in report.runs]
    middle = sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2] if runs else None
    return Replay(
        trace=trace,
        directory=place.path,
        filesystem=place.mount.filesystem,
        mode=job.mode,
        compute="spin" if report.spins else "sleep",
        compute_scale=float(job.compute_scale),
        seconds=statistics.median(run.seconds for run in runs) if runs else None,
        runs=tuple(run.seconds for run in runs),
        bytes_read=middle.bytes_read if middle else 0,
        bytes_written=middle.bytes_written if middle else 0,
        bandwidth=middle.bandwidth if middle else None,
        response_times=middle.response_times if middle else {},
        original=report.original,
        folders=report.folders,
        needs=report.needs,
        warnings=tuple(caveats),
    )

"""A replay from start to end: launch, look at the directory, run, report."""

import os
import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec

from longpole._base.errors import InputError, LongpoleError
from longpole._base.files import StrPath
from longpole._base.options import takes
from longpole._base.results import Caveat
from longpole._base.units import parse_time
from longpole._features.replay.account import Account, Place, Survey
from longpole._features.replay.options import ReplayOptions
from longpole._features.replay.result import Needs, Replay, ReplayInterrupted
from longpole._inputs.traces.opening import trace_folder
from longpole._process import catch_stop_signals
from longpole._worker import Ranks, Worker, WorkerDied, choose_launcher, nanoseconds, raw_path

_SPINS = {None: None, "spin": True, "sleep": False}
_SILENCE_SECONDS = 60.0
_SWEEP_NANOSECONDS = nanoseconds(10)


@takes(ReplayOptions)
def replay(options: ReplayOptions) -> Replay:
    """Repeats the I/O of ``trace`` in a private directory under ``directory``, and removes that afterwards.

    ``progress`` is called with the share that is done.
    """
    trace, directory, patience = options.trace, options.directory, parse_time(options.timeout)
    if patience <= 0:
        raise InputError("--timeout must be more than 0.")
    plan = {
        **{
            "trace": raw_path(_absolute(trace)),
            "directory": raw_path(_absolute(directory)),
            "mode": options.mode,
        },
        **{
            "spin": _SPINS[options.compute],
            "compute_scale": options.compute_scale,
            "repeat": options.repeat,
            "dry_run": options.dry_run,
        },
        "timeout": nanoseconds(patience),
    }
    chosen, caveats = choose_launcher(options.launcher)
    # A launcher's first rank may be on another host, which has its own temporary files.
    with (
        trace_folder(trace, directory if chosen else None) as (folder, lacks),
        catch_stop_signals() as stop,
        ExitStack() as workers,
    ):
        plan["trace"], caveats = raw_path(_absolute(folder)), [*lacks, *caveats]
        try:
            local = workers.enter_context(closing(Worker(stop)))
            ranks = workers.enter_context(closing(Ranks(chosen, stop, _SILENCE_SECONDS))) if chosen else None
            if ranks:
                ranks.meet()
            place = _survey(ranks or local, plan, os.fspath(directory), patience)
            account = _run(plan | {"free_bytes": place.free_bytes}, local, ranks, options.progress)
        except LongpoleError:
            if not stop.name:
                raise
            raise ReplayInterrupted(f"interrupted by {stop.name}.") from None

    account.refuse_the_impossible(place)
    left = account.left_behind
    aftermath = f" {left} could not be removed." if left else " The replay's files are removed."
    if account.failure:
        raise account.failure.error(place.path, patience, aftermath)
    if ranks and ranks.world and account.lost_ranks:
        lost = ranks.world.name_ranks(account.lost_ranks)
        raise LongpoleError(f"lost {lost}: a host may be down or cut off.{aftermath}")
    if stop.name or account.interrupted:
        raise ReplayInterrupted(f"interrupted by {stop.name or 'a signal'}.{aftermath}")
    return _result(os.fsdecode(trace), place, options.mode, options.compute_scale, account, caveats)


def _absolute(path: StrPath) -> Path:
    if not os.fspath(path):
        raise InputError("a path is empty. Is a shell variable unset?")
    return Path(path).expanduser().absolute()


def _survey(worker: Worker, plan: dict[str, Any], directory: str, timeout: float) -> Place:
    job = {"directories": [plan["directory"]], "first_written": 0, "out": None}
    found = worker.run("survey", job | {"dry_run": plan["dry_run"], "timeout": plan["timeout"]})
    survey = msgspec.convert(found, Survey)
    if survey.failure:
        raise survey.failure.error(directory, timeout)
    return survey.places[0]


def _run(
    plan: dict[str, Any], local: Worker, ranks: Ranks | None, progress: Callable[[float], None] | None
) -> Account:
    if ranks and ranks.world:
        # A launcher kills its ranks when one of them dies, or this process, so the worker here stands ready.
        sweep = {"parents": [plan["directory"]], "name": ranks.world.scratch, "timeout": _SWEEP_NANOSECONDS}
        local.run("will", sweep)
        try:
            answer = ranks.run("replay", plan, progress)
        except WorkerDied:
            ranks.close()
            local.run("sweep", sweep)
            raise
        finally:
            local.run("will", None)
    else:
        answer = local.run("replay", plan, progress)
    if "unreadable" in answer:
        raise InputError(f"{answer['unreadable']}.{' Rank 0 must see the trace.' * bool(ranks)}")
    return msgspec.convert(answer["planned"], Account)


def _result(
    trace: str, place: Place, mode: str, compute_scale: float, account: Account, caveats: list[Caveat]
) -> Replay:
    runs, needs = [run.portrait for run in account.runs], account.needs
    middle = sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2] if runs else None
    return Replay(
        trace=trace,
        directory=place.path,
        filesystem=place.mount.get("filesystem", "unknown"),
        mode=mode,
        compute="spin" if needs.spins else "sleep",
        compute_scale=float(compute_scale),
        seconds=statistics.median(run.seconds for run in runs) if runs else None,
        runs=tuple(run.seconds for run in runs),
        bytes_read=middle.bytes_read if middle else 0,
        bytes_written=middle.bytes_written if middle else 0,
        bandwidth=middle.bandwidth if middle else None,
        response_times=middle.response_times if middle else {},
        original=account.original,
        needs=Needs(needs.disk_bytes, needs.input_files, needs.input_bytes, needs.threads, needs.hosts),
        warnings=(*caveats, *place.warnings(), *account.warnings(mode)),
    )
